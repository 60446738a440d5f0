"""The layout of the CMAC's tilings over the state features."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from ...robot.playbook import MAX_FEATURES, MAX_TILINGS, Tiles
from ...robot.policy import state_features as f
from ..specs import Spec

_Row = Annotated[tuple[Annotated[int, Field(ge=0, le=256)], ...], Field(max_length=MAX_FEATURES)]


class TileSpec(Spec):
    """A row for each tiling and a column for each feature. A width of 0 ignores the feature."""

    cells: int = Field(ge=1, le=65536, description="Size of the hash table.")
    widths: tuple[_Row, ...] = Field(
        max_length=MAX_TILINGS, description="Tile widths, by tiling and feature."
    )
    offsets: tuple[_Row, ...] = Field(description="Tile offsets, by tiling and feature.")

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        lengths = {len(row) for row in self.widths + self.offsets}
        if len(self.widths) != len(self.offsets) or len(lengths) > 1:
            raise ValueError("widths and offsets must be tables of the same shape")
        return self

    def build_robot_tiles(self) -> Tiles:
        """Return the flat representation that the firmware reads."""
        tiles = Tiles()
        tiles.cell_count = self.cells
        tiles.tiling_count = len(self.widths)
        for tiling, (widths, offsets) in enumerate(zip(self.widths, self.offsets, strict=True)):
            tiles.feature_count = len(widths)
            for index, pair in enumerate(zip(widths, offsets, strict=True), tiling * len(widths)):
                tiles.widths[index], tiles.offsets[index] = pair
        return tiles


def build_tilings(
    cells: int, features: int, groups: Sequence[tuple[int, Mapping[int, int]]]
) -> TileSpec:
    """Build tilings from `groups`, each a tiling count and the tile widths by feature.

    Offsets grow by odd multiples, so that a group's tilings do not align along a diagonal.
    """
    widths, offsets = [], []
    for tilings, feature_widths in groups:
        feature_strides = {feature: 2 * index + 1 for index, feature in enumerate(feature_widths)}
        row = tuple(feature_widths.get(feature, 0) for feature in range(features))
        for tiling in range(tilings):
            widths.append(row)
            offsets.append(
                tuple(
                    tiling * feature_strides.get(feature, 0) % tilings * width // tilings
                    for feature, width in enumerate(row)
                )
            )
    return TileSpec(cells=cells, widths=tuple(widths), offsets=tuple(offsets))


NO_TILES = build_tilings(1, 0, [])

THESIS_TILES = build_tilings(
    5000, f.THESIS_FEATURES, [(4, dict.fromkeys(range(f.THESIS_FEATURES), 4))]
)

# Goals are rare, so each tiling covers few features and converges quickly.
COMPACT_TILES = build_tilings(
    2039,
    f.COMPACT_FEATURES,
    [
        (1, {f.SECOND_IS_REARMOST: 1}),
        (2, {f.BALL_X: 86, f.SECOND_IS_REARMOST: 1}),
        (2, {f.BALL_X: 128, f.LEAD: 86}),
        (2, {f.FIRST_ALIGNMENT: 86, f.SECOND_ALIGNMENT: 86, f.SECOND_GAP: 86}),
        (2, {f.SECOND_GAP: 48}),
        (2, {f.BALL_X: 128, f.BALL_ADVANCE: 128}),
        (2, {f.KEEPER_OUT: 64, f.KEEPER_DISTANCE: 86}),
        (2, {f.BALL_X: 48, f.BALL_OFF_CENTRE: 150}),
        (2, {f.BALL_X: 128, f.THEIR_KEEPER_OUT: 48}),
        (2, {f.BALL_X: 128, f.THEIR_FARTHEST_DISTANCE: 80}),
        (2, {f.THEIR_FARTHEST_DISTANCE: 64}),
    ],
)

SHARED_TILES = build_tilings(
    8191,
    f.COMPACT_FEATURES,
    [
        (4, {f.BALL_X: 32, f.BALL_OFF_CENTRE: 64, f.BALL_ADVANCE: 64}),
        (4, {f.BALL_X: 64, f.LEAD: 48, f.FIRST_ALIGNMENT: 64}),
        (2, {f.BALL_X: 86, f.FIRST_ALIGNMENT: 64, f.FIRST_DISTANCE: 48, f.BALL_OFF_CENTRE: 128}),
        (2, {f.BALL_X: 86, f.SECOND_ALIGNMENT: 64, f.SECOND_GAP: 64}),
        (2, {f.BALL_X: 64, f.KEEPER_OUT: 48, f.KEEPER_DISTANCE: 64}),
        (4, {f.BALL_X: 64, f.THEIR_KEEPER_OUT: 48, f.THEIR_FARTHEST_DISTANCE: 64}),
    ],
)
