import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldside.host.control.factories import create_chassis, create_playbook
from fieldside.host.errors import FieldsideError
from fieldside.host.evolution.genetic_programming import Evolution, create_initial_state
from fieldside.host.evolution.operators import OUR_OPCODES, PAPER_OPCODES, Breeder, seed_global_rng
from fieldside.host.evolution.program_trees import (
    OPCODE_NAMES,
    ProgramSpec,
    find_second_branches,
    format_programs,
    simplify_tree,
)
from fieldside.host.teams.loader import resolve_team
from fieldside.host.teams.team_file import parse_team, serialise_team
from fieldside.robot import opcodes as op
from fieldside.robot.programs.interpreter import InterpreterState, run_program
from support.controller_harness import VSSS, create_world

RULE = resolve_team("rule", VSSS)
BREEDER = Breeder(tuple(OPCODE_NAMES))


def create_evolved_team(*trees, mode="team"):
    return replace(RULE, programs=ProgramSpec(mode=mode, trees=trees))


def choose_actions(team, world, robot_id=0):
    result = InterpreterState()
    run_program(result, world, create_chassis(VSSS.robot, robot_id, 0), create_playbook(team, VSSS))
    return result.turn, result.move


def test_conditions_and_sequences_execute_and_format():
    tree = (
        op.BALL_IN_OUR_HALF,
        op.WAIT,
        op.BOTH,
        op.TURN_TO_BALL,
        op.HAS_BALL,
        op.SHOOT,
        op.GO_FORWARD,
    )
    choices = [
        choose_actions(create_evolved_team(tree), create_world((x, 0))) for x in (-300, 300, 60)
    ]
    assert choices == [(0, op.WAIT), (op.TURN_TO_BALL, op.GO_FORWARD), (op.TURN_TO_BALL, op.SHOOT)]
    assert format_programs(create_evolved_team(tree).programs).split("\n    ") == [
        "robot 0:",
        "if ball_in_our_half:",
        "    wait",
        "else:",
        "    turn_to_ball",
        "    if has_ball:",
        "        shoot",
        "    else:",
        "        go_forward",
    ]


def test_paired_robots_evaluate_conditions_for_leader():
    team = create_evolved_team(
        (op.GUARD_LINE,), (op.HAS_BALL, op.PASS_BALL, op.WAIT), (op.DOUBLE_UP,), mode="groups"
    )
    world = create_world(
        (60, 0), [(-600, 0, 0), (300, 300, 0), (0, 0, 0), (-300, 0, 0), (-300, 200, 0)]
    )
    moves = [choose_actions(team, world, robot_id)[1] for robot_id in range(5)]
    assert moves == [op.GUARD_LINE, op.PASS_BALL, op.PASS_BALL, op.DOUBLE_UP, op.DOUBLE_UP]


@given(st.integers(0, 10**6))
def test_simplification_preserves_actions(seed):
    rng, breeder = random.Random(seed), Breeder((0, 1, 5, 8, 10, 32, 33, 48, 49, 64))
    with seed_global_rng(seed):
        tree = breeder.generate_tree(10)
    for _ in range(5):
        ball, *teammates = ((rng.randint(-90, 90), rng.randint(-90, 90), 0) for _ in range(3))
        assert choose_actions(
            create_evolved_team(tree), create_world(ball, teammates)
        ) == choose_actions(create_evolved_team(simplify_tree(tree)), create_world(ball, teammates))


def test_simplification_removes_dead_branches():
    tree = (op.HAS_BALL, op.HAS_BALL, op.BOTH, op.WAIT, op.SHOOT, op.DRIBBLE, op.SHOOT)
    assert simplify_tree(tree) == (op.SHOOT,)


def test_operators_produce_valid_trees():
    with seed_global_rng(1):
        trees = [BREEDER.generate_tree(10) for _ in range(10)]
        for _ in range(1000):
            children = [
                BREEDER.mutate_subtree(tree) for tree in BREEDER.crossover_trees(*trees[:2])
            ]
            trees = [
                *trees[2:],
                BREEDER.mutate_node(children[0]),
                BREEDER.shrink_tree(children[1]),
            ]
            assert all(len(find_second_branches(tree)) == len(tree) for tree in trees[-2:])


def test_paper_opcode_set_sizes_match_table_3():
    leaves = [
        sum(opcode >= op.TURN_TO_BALL for opcode in opcodes) for opcodes in PAPER_OPCODES.values()
    ]
    assert (leaves, list(map(len, PAPER_OPCODES.values()))) == ([10, 14, 16], [14, 20, 23])
    assert op.PLAY_ATTACKER in OUR_OPCODES["team"]


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ([], "truncated"),
        ([1, 48], "truncated"),
        ([48, 48], "after its end"),
        ([1, 48, 200], "unknown opcode 200"),
        ([-1], "unknown opcode"),
        ([1] * 10 + [48] * 11, "more than 10 deep"),
        ([0, 48] * 200 + [48], "more than 255"),
        ([48.5], "integer"),
    ],
)
def test_malformed_program_is_rejected(tree, cause):
    document = json.loads(serialise_team(create_evolved_team((op.WAIT,))))
    document["programs"]["trees"] = [tree]
    with pytest.raises(FieldsideError, match=cause):
        parse_team(json.dumps(document).encode(), "t")


def score_with_noise(programs, round_index):
    rng = random.Random(repr((programs, round_index)))
    return [
        sum(tree[-1] == op.PLAY_DEFENDER for tree in spec.trees) + rng.gauss(0, 0.7)
        for spec in programs
    ]


def test_evolution_finds_optimum_under_noise_without_bloat():
    evolution = Evolution(create_initial_state("team", "ours", 0, ("rule",), 32, 3))
    list(evolution.run_generations(score_with_noise, 40))
    assert [tree[-1] for tree in evolution.best.trees] == [op.PLAY_DEFENDER] * 3
    assert evolution.state.history[-1][2] < 25


@pytest.mark.parametrize("preset", ["ours", "paper"])
def test_evolution_resumes_exactly_from_team_file(preset):
    def score_programs(programs, round_index):
        return [(len(repr(spec)) * (round_index + 3)) % 7 for spec in programs]

    start = create_initial_state("groups", preset, 3, ("rule",), 12, 5)
    *_, halfway, _, _, end = Evolution(start).run_generations(score_programs, 6)
    saved = parse_team(
        serialise_team(replace(RULE, evolution_state=halfway)).encode(), "t"
    ).evolution_state
    assert list(Evolution(saved).run_generations(score_programs, 3))[-1] == end
