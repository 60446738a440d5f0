import os
from pathlib import Path

import click
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from fieldside.host.network import run_float_layers
from fieldside.host.onnx_model import MAX_MODEL_BYTES, OnnxPolicy
from fieldside.robot.network.observation import INPUT_COUNT
from fieldside.sim.api import FieldsideError, import_model, load_team
from fieldside.sim.training import network_import
from fieldside.tools.cli import cli
from support.onnx_models import ModelBuilder

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def shorten_sampling(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(network_import, "_SAMPLES_PER_OPPONENT", 100)
    monkeypatch.setattr(network_import, "_MATCH_S", 10)


def build_torch_model():
    builder = ModelBuilder((1, INPUT_COUNT)).add_node("Flatten").add_dense(30, "Relu")
    return builder.add_dense(3).add_node("Reshape", [1, 3]).add_node("Clip", -1.0, 1.0)


def build_keras_model():
    builder = ModelBuilder().add_node("Cast", to=onnx.TensorProto.FLOAT)
    builder.add_node("Sub", np.linspace(-1, 1, INPUT_COUNT))
    builder.add_node("Div", np.linspace(0.5, 2, INPUT_COUNT))
    builder.add_dense(16, uses_gemm=False)
    builder.add_node("BatchNormalization", *np.linspace(0.5, 1.5, 64).reshape(4, 16))
    return builder.add_node("Relu").add_dense(2, "Tanh", uses_gemm=False).add_node("Identity")


def build_jax_model():
    builder = ModelBuilder((INPUT_COUNT,)).add_dense(16, uses_gemm=False).add_node("Max", 0.0)
    builder.add_dense(4, uses_gemm=False).add_node("Slice", [0], [2])
    return builder.add_node("Tanh").add_node("Mul", 0.5)


def build_dynamic_shape_model():
    builder = ModelBuilder().add_dense(8, "Tanh").add_dense(2)
    mean = builder.head  # it is broadcast against the standard deviation
    shape = builder.add_node("Exp").add_node("Add", mean).add_node("Shape").head
    builder.head = mean
    return builder.add_node("Expand", shape)


@pytest.mark.parametrize(
    "build_model",
    [build_torch_model, build_keras_model, build_jax_model, build_dynamic_shape_model],
)
def test_layers_compute_same_as_model(build_model):
    builder = build_model()
    path = builder.save_model(Path("model.onnx"))
    shape = [size.dim_value or 1 for size in builder.input.type.tensor_type.shape.dim]
    observations = np.random.default_rng(1).normal(size=(10, INPUT_COUNT)).astype(np.float32)
    evaluator = ReferenceEvaluator(str(path))
    expected = [evaluator.run(None, {"observation": x.reshape(shape)})[0] for x in observations]
    outputs = run_float_layers(OnnxPolicy(path).layers, observations).clip(-1, 1)
    assert outputs == pytest.approx(np.reshape(expected, (10, -1)).clip(-1, 1), abs=1e-4)


def test_value_head_is_ignored_and_external_data_is_read():
    builder = ModelBuilder().add_dense(256, "Sigmoid").add_dense(1)
    value_output, builder.head, builder.width = (builder.head, 1), "observation", INPUT_COUNT
    builder.add_dense(8, "Tanh").add_dense(2)
    Path("export").mkdir()
    path = builder.save_model(
        Path("export/model.onnx"), [value_output], save_as_external_data=True, location="weights"
    )
    assert [layer.weights.shape for layer in OnnxPolicy(path).layers] == [(8, INPUT_COUNT), (2, 8)]


@pytest.mark.parametrize("scale", [0.002, 500])
def test_relu_layers_of_any_scale_quantise_accurately(scale):
    builder = ModelBuilder().add_dense(32, "Relu").add_node("Mul", float(scale))
    builder.add_node("Relu").add_dense(3, "Tanh", 1 / scale)
    result = import_model(builder.save_model("model.onnx"), pitch="thesis-4v4")
    assert result.observation_count >= 200
    assert 0 < result.rms_error < 0.01
    assert result.rms_error < result.max_error < 0.05
    assert result.kick_mismatch_fraction < 0.03


def test_normalisation_of_absent_robots_inputs_costs_no_accuracy():
    deviations = np.ones(INPUT_COUNT)
    deviations[-6:] = 1e-4  # the fourth opponent's
    builder = ModelBuilder().add_node("Div", deviations).add_node("Clip", -10.0, 10.0)
    result = import_model(builder.add_dense(16, "Tanh").add_dense(2).save_model("model.onnx"))
    assert result.rms_error < 0.01
    assert result.kick_mismatch_fraction is None


def build_residual_model():
    builder = ModelBuilder().add_dense(2, "Relu")
    skipped = builder.head
    return builder.add_dense(2).add_node("Add", skipped)


def build_dense_model(*widths):
    builder = ModelBuilder()
    for width in widths:
        builder.add_dense(width, "Tanh")
    return builder


@pytest.mark.parametrize(
    ("builder", "cause"),
    [
        (build_dense_model(256, 2), "layer 0 has 256 units; the limit is 128"),
        (build_dense_model(128, 128, 2), "26112 weights; the limit is 16384"),
        (build_dense_model(4, 4, 4, 4, 2), "5 layers; the limit is 1 to 4"),
        (build_dense_model(5), "5 outputs; these robots need 2"),
        (ModelBuilder((1, 56)).add_dense(2), r"shape \[1, 56\]; expected \[1, 72\]"),
        (ModelBuilder().add_dense(2, "Elu"), "operator Elu is not supported"),
        (ModelBuilder().add_dense(2, "Exp"), "Exp of a computed tensor"),
        (ModelBuilder().add_dense(2, "RandomNormalLike"), "export the deterministic policy"),
        (build_residual_model(), "Add of two computed tensors"),
        (build_dense_model(2).add_node("Mul", np.nan), "NaN or infinite"),
        (build_dense_model(2).add_node("Expand", [1 << 30, 2]), "the limit is 1048576"),
        (build_dense_model(2).add_node("Clip", -0.1, 0.1), "Clip, Min or Max changes the actions"),
        (ModelBuilder().add_dense(2, scale=1e5), "weights must be within ±507"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_model_that_does_not_fit_is_rejected(builder, cause):
    with pytest.raises(FieldsideError, match=f"^model.onnx: .*{cause}"):
        import_model(builder.save_model("model.onnx"))


def test_robots_with_kicker_require_kick_output():
    with pytest.raises(FieldsideError, match="2 outputs; these robots need 3"):
        import_model(build_dense_model(2).save_model("model.onnx"), pitch="thesis-4v4")


@pytest.mark.parametrize(
    ("location", "cause"), [("../weights", "outside the model's"), ("weights", "is missing")]
)
def test_external_data_must_be_in_model_directory(location, cause):
    build_dense_model(8, 2).save_model("model.onnx", save_as_external_data=True, location="weights")
    model = onnx.load("model.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    Path("export").mkdir()
    Path("export/model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(FieldsideError, match=cause):
        import_model("export/model.onnx")


def test_invalid_or_oversized_file_is_rejected():
    path = Path("model.onnx")
    for data, cause in ((b"PK\x03\x04", "not a valid ONNX model"), (b"", "has 0 inputs")):
        path.write_bytes(data)
        with pytest.raises(FieldsideError, match=cause):
            import_model(path)
    os.truncate(path, MAX_MODEL_BYTES + 1)
    with pytest.raises(FieldsideError, match="over the limit of 16384 KB"):
        import_model(path)


def test_command_writes_team_and_overwrites_only_on_request(capsys):
    def run_import(options):
        cli(f"import model.onnx {options}".split(), standalone_mode=False)

    build_dense_model(8, 2).save_model("model.onnx")
    run_import("--out team.json")
    assert "% of top speed (RMS)" in capsys.readouterr().out
    assert load_team("team.json").network == import_model("model.onnx").team.network
    data = Path("team.json").read_bytes()
    with pytest.raises(FieldsideError, match="already exists"):
        run_import("--out team.json --pitch vsss-5v5")
    assert Path("team.json").read_bytes() == data
    run_import("--out team.json --pitch vsss-5v5 --overwrite")
    assert load_team("team.json").setup.pitch.robots_per_side == 5
    assert Path("team.json.previous").read_bytes() == data
    with pytest.raises(click.UsageError, match="out"):
        run_import("")
