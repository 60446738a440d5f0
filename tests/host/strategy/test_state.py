import copy
import pickle

import pytest

from fieldside.host.strategy.state import Body, State


def test_positional_fields_unpack_as_in_first_release():
    time_s, ball, ours, theirs = State(2.0, Body(1, 2, 3, 4, 5, spin_rad_s=6), [], score=(1, 0))
    assert (time_s, tuple(ball), ours, theirs) == (2.0, (1, 2, 3, 4, 5), [], ())
    assert Body(y_m=2, x_m=1) == Body._make([1, 2, 0, 0, 0])


@pytest.mark.parametrize(
    "make_copy",
    [copy.deepcopy, lambda state: pickle.loads(pickle.dumps(state)), copy.replace, State._replace],
)
def test_copy_keeps_keyword_attributes(make_copy):
    state = make_copy(State(0, Body(0, 0, spin_rad_s=6), [], restart="penalty", taker="ours"))
    assert (state.restart, state.taker, state.ball.spin_rad_s) == ("penalty", "ours", 6)
