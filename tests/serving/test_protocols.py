"""One server, on a model that TensorFlow saved, asked by curl and by Serving's own stubs."""

import base64
import gzip
import json
import math
import socket
import zlib
from http.client import HTTPResponse

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from prometheus_client.parser import text_string_to_metric_families
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    model_management_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_log_pb2,  # noqa: F401 - registers its messages
    prediction_service_pb2_grpc,
    regression_pb2,
)

from tenfold.base import protos
from tenfold.serving import messages
from tests.base.test_protos import facts
from tests.serving.servers import Server
from tools import build_protos

MAX_BODY = 2_000_000
ODD_NAME = 'a "b"\\\n{c}'
TYPES = "float16 bfloat16 float32 float64 int8 uint8 int32 int64 uint32 uint64 bool string".split()  # noqa: SIM905


def features(examples):
    specs = {
        "x": tf.io.FixedLenFeature([], tf.float32),
        "n": tf.io.FixedLenFeature([], tf.int64, 0),
        "word": tf.io.FixedLenFeature([], tf.string, ""),
    }
    found = tf.io.parse_example(examples, specs)
    return found["x"] + tf.cast(found["n"], tf.float32), found["word"]


def classify(inputs):
    x, word = features(inputs)
    return {"classes": tf.stack([word, word + "!"], 1), "scores": tf.stack([x, -x], 1)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, model = tmp_path_factory.mktemp("models"), tf.Module()
    model.w = tf.Variable([[1.0, 2.0, 3.0], [0.5, 0.25, 0.125]])
    texts, floats = tf.TensorSpec([None], tf.string), tf.TensorSpec([None])
    functions = {
        "serving_default": (lambda x: {"y": x @ model.w}, tf.TensorSpec([None, 2])),
        "one": (lambda x: {"y": x / 2 + 2}, tf.TensorSpec([1])),
        "two": (lambda a, b: {"twice": a * 2, "text": b, "raw_bytes": b}, floats, texts),
        "total": (lambda x: {"y": tf.reduce_sum(x)}, floats),
        "classify": (classify, texts),
        "regress": (lambda inputs: {"outputs": features(inputs)[0][:, None]}, texts),
        "read": (lambda x: {"y": tf.io.read_file(x)}, tf.TensorSpec([], tf.string)),
    }
    for name in [*TYPES, "complex64"]:
        functions[name] = lambda x: {"y": tf.identity(x)}, tf.TensorSpec(None, name)
    signatures = {
        key: tf.function(function).get_concrete_function(*specs)
        for key, (function, *specs) in functions.items()
    }
    tf.saved_model.save(model, str(root / "m" / "000123"), signatures)
    return root


@pytest.fixture(scope="module")
def server(folder):
    (folder / "models.config").write_text(f"""model_config_list {{
        config {{ name: "m" base_path: "{folder}/m" version_labels {{ key: "a b" value: 123 }} }}
        config {{ name: {json.dumps(ODD_NAME)}, base_path: "file://{folder}/m/000123" }}
    }}""")
    server = Server(f"--model_config_file={folder}/models.config", "--max-body", MAX_BODY)
    yield server
    server.close()


@pytest.fixture
def stub(server):
    return prediction_service_pb2_grpc.PredictionServiceStub(server.channel)


def b64(data):
    return {"b64": base64.b64encode(data).decode()}


def spec(signature="", **choice):
    return {"name": "m", "signature_name": signature, **choice}


def code_of(method, request):
    with pytest.raises(grpc.RpcError) as caught:
        method(request)
    return caught.value.code().name


def test_messages_are_servings():
    stored = (build_protos.SERVING / "descriptors.binpb").read_bytes()
    assert stored == build_protos.compile_protos(build_protos.SERVING), "run tools/build_protos.py"
    theirs, compared = descriptor_pool.Default(), 0
    unpublished = {"BatchingParameters", "PrometheusConfig", "MonitoringConfig"}
    for file in FileDescriptorSet.FromString(stored).file:
        for name, ours in protos.pool().FindFileByName(file.name).message_types_by_name.items():
            if name not in unpublished:
                assert facts(ours) <= facts(theirs.FindMessageTypeByName(ours.full_name))
                compared += 1
    assert compared > 30
    assert {code.value[0]: code.name for code in grpc.StatusCode} == messages.CODE_NAMES


ROW = [2.0, 2.5, 3.25]
TWO = {"twice": 2.0, "text": "é", "raw_bytes": b64("é".encode())}
ANSWERS = [
    ("predict", "", {"instances": [[1, 2], [0, 0]]}, {"predictions": [ROW, [0, 0, 0]]}),
    ("predict", "", {"instances": [{"x": [1, 2]}]}, {"predictions": [ROW]}),
    ("predict", "", {"inputs": [[1, 2]]}, {"outputs": [ROW]}),
    ("predict", "", {"inputs": {"x": [[1, 2]], "ignored": 0}}, {"outputs": [ROW]}),
    ("predict", "one", {"instances": [1.0, 2.0, 5.0]}, {"predictions": [2.5, 3.0, 4.5]}),
    ("predict", "two", {"instances": [{"b": "é", "a": 1}] * 2}, {"predictions": [TWO] * 2}),
    (
        "predict",
        "two",
        {"inputs": {"a": [1], "b": [b64("é".encode())]}},
        {"outputs": {name: [value] for name, value in TWO.items()}},
    ),
    ("predict", "total", {"inputs": [1, 2]}, {"outputs": 3}),
    ("predict", "float32", {"inputs": [[], []]}, {"outputs": [[], []]}),
    ("predict", "float32", {"inputs": [0.1, 1e39]}, {"outputs": [0.10000000149011612, math.inf]}),
    ("predict", "float32", {"inputs": 0.1}, {"outputs": 0.1}),
    ("predict", "uint64", {"inputs": [1, 2**64 - 1] * 300}, {"outputs": [1, 2**64 - 1] * 300}),
    ("predict", "string", {"instances": [b64(b"a"), "null"]}, {"predictions": ["a", "null"]}),
    ("predict", "string", {"inputs": {"b64": "_-8"}}, {"outputs": b64(b"\xff\xef")}),
    ("regress", "regress", {"examples": [{"x": 1.5}, {"x": [2.0], "n": 3}]}, {"results": [1.5, 5]}),
    (
        "regress",
        "regress",
        {"context": {"n": True}, "examples": [{"x": 1.0}, {"x": 1.0, "n": 5}]},
        {"results": [2, 6]},
    ),
    (
        "classify",
        "classify",
        {"examples": [{"x": 0.5, "word": b64(b"cat")}]},
        {"results": [[["cat", 0.5], ["cat!", -0.5]]]},
    ),
]


@pytest.mark.parametrize(("verb", "signature", "body", "expected"), ANSWERS)
def test_answers(server, verb, signature, body, expected):
    assert server.curl(f"m:{verb}", {"signature_name": signature, **body}) == (200, expected)


def test_numbers_that_are_not_finite(server):
    body = '{"signature_name": "float32", "instances": [NaN, Infinity, -Infinity, -0.0]}'
    expected = '{"predictions":[NaN,Infinity,-Infinity,-0.0]}'
    assert server.send("/v1/models/m:predict", body) == (200, expected)


def nested(depth):
    return '{"signature_name": "float32", "inputs": ' + "[" * depth + "1" + "]" * depth + "}"


MISTAKES = [
    ("predict", "", "not JSON"),
    ("predict", '{"instances": [1,', "not JSON"),
    ("predict", b"\xff\xfe\xfd", "not JSON"),
    ("predict", "[]", "JSON object"),
    ("predict", {}, "'instances' or 'inputs'"),
    ("predict", {"instances": [1], "inputs": [1]}, "'instances' or 'inputs'"),
    ("predict", {"instances": []}, "not empty"),
    ("predict", {"instances": 3}, "must be a list"),
    ("predict", {"instances": [[1, 2], [3]]}, "lists of 1 and 2"),
    ("predict", {"instances": [[1, 2], 3]}, "same number of lists"),
    ("predict", {"instances": [[1, "2"]]}, "a string"),
    ("predict", {"instances": [[1, None]]}, "null"),
    ("predict", {"instances": [[1, True]]}, "a boolean"),
    ("predict", {"instances": [[1, 10**400]]}, "too large"),
    ("predict", {"instances": [[1, 2, 3]]}, "MatMul"),
    ("predict", {"instances": [1, 2]}, "MatMul"),
    ("predict", {"instances": [{"z": [1, 2]}]}, "no input 'z'"),
    ("predict", {"instances": [{"x": [1, 2]}, [1, 2]]}, "instance 1"),
    ("predict", {"inputs": {"z": 1}}, "needs ['x']"),
    ("predict", {"signature_name": 1, "inputs": 1}, "must be a string"),
    ("predict", {"signature_name": "\ud800", "inputs": 1}, "no signature"),
    ("predict", {"signature_name": "two", "instances": [1]}, "name each input"),
    ("predict", {"signature_name": "total", "instances": [1]}, "cut into rows"),
    ("predict", {"signature_name": "int32", "inputs": 1.0}, "a point"),
    ("predict", {"signature_name": "uint8", "inputs": 256}, "256"),
    ("predict", {"signature_name": "uint8", "inputs": [256] * 2000}, "256"),
    ("predict", {"signature_name": "string", "inputs": {"b64": "!"}}, "not base64"),
    ("predict", {"signature_name": "string", "inputs": "\ud800"}, "surrogates"),
    ("predict", nested(33), "limit of 32 lists"),
    ("predict", nested(500) + " " * 5000, "limit of 32 lists"),
    ("predict", nested(100_000), "limit of 32 lists"),
    ("regress", {"examples": [{"x": 1.0}]}, "serialized examples"),
    ("regress", {"signature_name": "regress"}, "list of 'examples'"),
    ("regress", {"signature_name": "regress", "examples": []}, "no examples"),
    ("regress", {"signature_name": "regress", "examples": [1]}, "must be an object"),
    ("regress", {"signature_name": "regress", "examples": [{}]}, "x"),
    ("regress", {"signature_name": "regress", "examples": [{"x": [1, 1.5]}]}, "feature 'x'"),
    ("regress", {"signature_name": "regress", "examples": [{"n": 2**63}]}, "feature 'n'"),
    ("regress", {"signature_name": "classify", "examples": [{"x": 1.0}]}, "gives 'outputs'"),
    ("classify", {"signature_name": "regress", "examples": [{"x": 1.0}]}, "'classes' or 'scores'"),
    (
        "regress",
        {"signature_name": "regress", "context": {"a": "a" * 10**5}, "examples": [{}] * 10**4},
        "past the limit",
    ),
]


@pytest.mark.parametrize(("verb", "body", "cause"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_malformed_request_gets_its_cause(server, verb, body, cause):
    status, reply = server.ask(f"m:{verb}", body)
    assert status == 400 and list(reply) == ["error"] and cause in reply["error"]


@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("m/versions/123:predict", 200),
        ("m/labels/a%20b:predict?ignored", 200),
        ("m/versions/0:predict", 404),
        ("m/labels/none:predict", 400),
        ("none:predict", 404),
        ("m:train", 400),
        ("m", 400),
    ],
)
def test_routes(server, route, status):
    assert server.curl(route, {"instances": [[1, 2]]})[0] == status


def test_status_and_metadata(server):
    fine = {"error_code": "OK", "error_message": ""}
    expected = {"model_version_status": [{"version": "123", "state": "AVAILABLE", "status": fine}]}
    assert server.curl("m") == server.curl("m/versions/123") == (200, expected)
    assert server.curl("m/versions/1")[0] == server.curl("none/metadata")[0] == 404
    reply = server.curl("m/metadata")[1]
    assert reply["model_spec"] == {"name": "m", "signature_name": "", "version": "123"}
    signature = reply["metadata"]["signature_def"]["signature_def"]["serving_default"]
    dims = [{"size": "-1", "name": ""}, {"size": "2", "name": ""}]
    assert signature["method_name"] == "tensorflow/serving/predict"
    assert signature["inputs"]["x"] == {
        "dtype": "DT_FLOAT",
        "tensor_shape": {"dim": dims, "unknown_rank": False},
        "name": "serving_default_x:0",
    }


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("shape", [(), (2, 3), (3, 700)])
def test_values_come_back_as_they_went(server, stub, name, shape):
    values = np.random.default_rng(0).uniform(0, 100, shape)
    value = tf.as_string(values) if name == "string" else tf.cast(values, name)
    array = np.asarray(value.numpy(), object if name == "string" else None)
    request = predict_pb2.PredictRequest(
        model_spec=spec(name), inputs={"x": tf.make_tensor_proto(array)}
    )
    output = stub.Predict(request).outputs["y"]
    assert not output.tensor_content and output.dtype == value.dtype.as_datatype_enum
    assert np.array_equal(tf.make_ndarray(output), array)
    listed = array.astype(str if name == "string" else float if "16" in name else name).tolist()
    got = server.ask("m:predict", {"signature_name": name, "inputs": listed})[1]["outputs"]
    assert got == listed if name == "string" else np.array_equal(np.array(got, array.dtype), array)


def test_predict_matches_tensorflow(folder, stub):
    x = np.random.default_rng(0).normal(size=(5, 2)).astype(np.float32)
    expected = tf.saved_model.load(str(folder / "m" / "000123")).signatures["serving_default"](x=x)
    request = predict_pb2.PredictRequest(model_spec=spec(version_label="a b"))
    request.inputs["x"].CopyFrom(tf.make_tensor_proto(x))
    for _ in range(12):  # past the call that compiles
        response = stub.Predict(request)
        np.testing.assert_allclose(tf.make_ndarray(response.outputs["y"]), expected["y"], 1e-5)
    assert response.model_spec.version.value == 123
    assert response.model_spec.signature_name == "serving_default"


def test_predict_over_grpc_refuses(stub):
    def request(model_spec, output_filter=(), **changes):
        inputs = {"a": tf.make_tensor_proto([1.0]), "b": tf.make_tensor_proto(["x"])} | changes
        inputs = {name: value for name, value in inputs.items() if value is not None}
        return predict_pb2.PredictRequest(
            model_spec=model_spec, inputs=inputs, output_filter=output_filter
        )

    assert list(stub.Predict(request(spec("two"), ["twice"])).outputs) == ["twice"]
    filled = stub.Predict(request(spec("two"), a=tf.make_tensor_proto(1.0, shape=[3])))
    assert filled.outputs["twice"].float_val == [2, 2, 2]
    huge = {"dtype": 1, "tensor_shape": {"dim": [{"size": 1 << 30}]}, "float_val": [1]}
    long = {"dtype": 7, "tensor_shape": {"dim": [{"size": 10**5}]}, "string_val": [b"a" * 10**5]}
    for wrong in [
        request({}),
        request(spec("two"), ["none"]),
        request(spec("two"), ["twice", "twice"]),
        request(spec("two"), a=None),
        request(spec("two"), c=tf.make_tensor_proto(1)),
        request(spec("two"), a=tf.make_tensor_proto([1])),
        request(spec("two"), a=huge),
        request(spec("two"), b=long),
        request(spec("two"), a={"dtype": 1, "tensor_content": b"abc"}),
        request(spec("two", version_label="none")),
    ]:
        assert code_of(stub.Predict, wrong) == "INVALID_ARGUMENT"
    assert code_of(stub.Predict, request(spec("none"))) == "FAILED_PRECONDITION"
    assert code_of(stub.Predict, request({"name": "none"})) == "NOT_FOUND"
    assert code_of(stub.Predict, request(spec(version={"value": 0}))) == "NOT_FOUND"
    large = request(spec("two"), a=tf.make_tensor_proto(np.zeros(MAX_BODY, np.float32)))
    assert code_of(stub.Predict, large) == "RESOURCE_EXHAUSTED"
    squeezed = lambda message: stub.Predict(message, compression=grpc.Compression.Gzip)  # noqa: E731
    assert code_of(squeezed, large) == "RESOURCE_EXHAUSTED"


def test_examples_over_grpc(stub):
    def example(name, **value):
        return {"features": {"feature": {name: value}}}

    examples = [example("x", float_list={"value": [x]}) for x in (1, 2)]
    context = example("word", bytes_list={"value": [b"cat"]})
    given = {"example_list_with_context": {"examples": examples, "context": context}}
    classified = stub.Classify(
        classification_pb2.ClassificationRequest(model_spec=spec("classify"), input=given)
    ).result
    pairs = [[(x.label, x.score) for x in row.classes] for row in classified.classifications]
    assert pairs == [[("cat", 1), ("cat!", -1)], [("cat", 2), ("cat!", -2)]]
    request = regression_pb2.RegressionRequest(model_spec=spec("regress"))
    assert code_of(stub.Regress, request) == "INVALID_ARGUMENT"
    request.input.example_list.examples.extend(tf.train.Example(**each) for each in examples)
    regressed = stub.Regress(request).result
    assert [each.value for each in regressed.regressions] == [1, 2]
    tasks = [
        {"model_spec": spec(key), "method_name": f"tensorflow/serving/{key}"}
        for key in ("classify", "regress")
    ]
    both = stub.MultiInference(inference_pb2.MultiInferenceRequest(tasks=tasks, input=given))
    assert both.results[0].classification_result == classified
    assert both.results[1].regression_result == regressed


def test_status_and_metadata_over_grpc(server, stub):
    request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec=spec())
    assert code_of(stub.GetModelMetadata, request) == "INVALID_ARGUMENT"
    request.metadata_field.append("signature_def")
    found = get_model_metadata_pb2.SignatureDefMap()
    assert stub.GetModelMetadata(request).metadata["signature_def"].Unpack(found)
    assert sorted(found.signature_def["two"].inputs) == ["a", "b"]
    service = model_service_pb2_grpc.ModelServiceStub(server.channel)
    asked = get_model_status_pb2.GetModelStatusRequest(model_spec=spec())
    (status,) = service.GetModelStatus(asked).model_version_status
    assert (status.version, status.state) == (123, status.AVAILABLE)
    reload = model_management_pb2.ReloadConfigRequest()
    assert code_of(service.HandleReloadConfigRequest, reload) == "UNIMPLEMENTED"


def test_a_requests_strings_are_not_paths_that_the_model_may_read(server, stub, tmp_path):
    (path := tmp_path / "private.txt").write_text("hidden")
    for _ in range(10):
        status, reply = server.ask("m:predict", {"signature_name": "read", "inputs": str(path)})
        assert status == 403 and "hidden" not in reply["error"]
    inputs = {"x": tf.make_tensor_proto(str(path))}
    request = predict_pb2.PredictRequest(model_spec=spec("read"), inputs=inputs)
    assert code_of(stub.Predict, request) == "PERMISSION_DENIED"


def test_health_and_metrics(server):
    assert server.send("/health")[0] == 200
    assert server.ask("a%20%22b%22%5C%0A%7Bc%7D:predict", {"inputs": [[1, 2]]})[0] == 200
    assert server.ask("made-up")[0] == 404
    page = server.send("/monitoring/prometheus/metrics")[1]
    samples = [x for family in text_string_to_metric_families(page) for x in family.samples]
    odd = {x.name: x.value for x in samples if x.labels.get("model_name") == ODD_NAME}
    assert odd[":tensorflow:serving:request_count"] == 1
    assert odd[":tensorflow:serving:request_latency_count"] == 1
    assert odd["tenfold_model_version"] == 1
    assert "made-up" not in page


BODY = b'{"instances": [[1, 2]]}'
HEAD = b"POST /v1/models/m:predict HTTP/1.1\r\nHost: x\r\n"
WHOLE = HEAD + b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY)


@pytest.mark.parametrize(
    "options",
    [
        ["--http1.0"],
        ["-H", "Transfer-Encoding: chunked"],
        ["-H", "Expect: 100-continue"],
        ["-H", "Connection: Upgrade", "-H", "Upgrade: h2c"],
    ],
)
def test_ways_to_send(server, options):
    body = BODY.decode() + " " * 300_000
    assert server.curl("m:predict", body, *options) == (200, {"predictions": [ROW]})


def test_large_bodies(server):
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    body = json.dumps({"signature_name": "float64", "instances": rows.tolist()})
    assert server.ask("m:predict", body) == (200, {"predictions": rows.tolist()})
    status, reply = server.ask("m:predict", body[:-2] + ", [1]]}")
    assert status == 400 and "lists of 1 and 2 items" in reply["error"]


def test_compressed_bodies(server):
    def ask(body, encoding="gzip"):
        return server.ask("m:predict", body, headers={"Content-Encoding": encoding})[0]

    assert ask(gzip.compress(BODY)) == ask(zlib.compress(BODY), "deflate") == 200
    assert ask(gzip.compress(BODY)[:-4]) == ask(BODY) == 400
    assert ask(gzip.compress(BODY + b" " * MAX_BODY)) == 413
    assert ask(BODY, "br") == 415


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (HEAD + b"Content-Length: %d\r\n\r\n" % (MAX_BODY + 1), 413),
        (HEAD + b"Transfer-Encoding: chunked\r\n\r\nffffff\r\n" + b" " * (2 * MAX_BODY), 413),
        (HEAD + b"A: " + b"a" * 100_000, 431),
        (HEAD + b"A: " + b"a" * 100_000 + b"\r\n\r\n", 431),
        (HEAD + b"Content-Length: -1\r\n\r\n", 400),
        (b"hello\r\n", 400),
    ],
    ids=range(6),
)
def test_refusals_do_not_wait_for_the_rest(server, data, status):
    with server.connect() as connection:
        connection.sendall(data)
        (response := HTTPResponse(connection)).begin()
        assert response.status == status and "error" in json.load(response)


def test_pipelined_requests_are_answered_in_order(server):
    last = b"GET /v1/models/none HTTP/1.1\r\nConnection: close\r\n\r\n"
    with server.connect() as connection:
        connection.sendall(WHOLE * 50 + last)
        replies = connection.makefile("rb").read().split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == [b"200"] * 50 + [b"404"]


def test_a_client_that_has_stopped_sending_is_answered(server):
    body = json.dumps({"instances": [[1, 2]] * 77}).encode()  # a new shape goes to a worker
    with server.connect() as connection:
        connection.sendall(HEAD + b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        connection.shutdown(socket.SHUT_WR)
        reply = connection.makefile("rb").read().partition(b"\r\n\r\n")[2]
    assert json.loads(reply) == {"predictions": [ROW] * 77}
