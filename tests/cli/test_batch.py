"""`tenfold run` over tables, records, images and sounds."""

import csv
import gzip
import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tracemalloc
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import tenfold as tf
from tenfold.base import limits
from tenfold.cli.batch import job
from tenfold.cli.main import main
from tenfold.storage import records
from tenfold.storage.filesystems import file_system

RNG = np.random.default_rng(0)
PHOTO = RNG.integers(0, 256, (12, 20, 3), np.uint8)
PEOPLE = 'id,age,height,city\n1,34,1.75,Zürich\n2,1200,-0.5,"Paris, TX"\n3,7,1234.5,Oslo\n'
ECHOED = [
    {"row": 1, "age": 34, "city": "Zürich", "height": 1.75},
    {"row": 2, "age": 1200, "city": "Paris, TX", "height": -0.5},
    {"row": 3, "age": 7, "city": "Oslo", "height": 1234.5},
]


def signature(function=lambda **inputs: inputs, **specs):
    """Each spec is a shape, or a shape and a dtype."""
    pairs = {name: x if type(x) is tuple else (x, tf.float32) for name, x in specs.items()}
    named = {name: tf.TensorSpec(*pair, name) for name, pair in pairs.items()}
    return tf.function(function, autograph=False).get_concrete_function(**named)


def save(path, signatures):
    tf.saved_model.save(tf.Module(), str(path), signatures)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    def parsed(x):
        return tf.io.parse_example(x, {"age": tf.io.FixedLenFeature([], tf.int64)})

    text, images = ([None], tf.string), {"image": [None, 6, 8, 3], "planes": [None, 3, 12, 20]}
    images |= {"grey": [None, 12, 20], "one": ([None, None, 3], tf.uint8)}
    signatures = {name: signature(x=spec) for name, spec in images.items()} | {
        "people": signature(age=([None], tf.int32), height=[None], city=text),
        "vector": signature(x=[None, 3]),
        "matrix": signature(x=([None, 2, 2], tf.int64)),
        "lists": signature(x=[None, None]),
        "text": signature(x=text),
        "scalar": signature(lambda x: {"y": tf.stack([x, -x])}, x=[]),
        "fixed": signature(lambda x: {"y": 2 * x}, x=[4, 3]),
        "centred": signature(lambda x: {"y": x - tf.reduce_mean(x, 0)}, x=[None, 3]),
        "summed": signature(lambda x: {"x": x, "y": tf.reduce_sum(x)}, x=[None, 3]),
        "lookup": signature(lambda x: {"y": tf.gather([1.0, 2.0], x)}, x=([None], tf.int32)),
        "parsed": signature(parsed, x=text),
        "sound": signature(x=[None, 5]),
    }
    save(path := tmp_path_factory.mktemp("batch") / "model", signatures)
    return str(path)


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    """Gives the rows of the result, or the message of a failure, which must change no file."""
    monkeypatch.chdir(tmp_path)

    def run(command, output="out.jsonl", **files):
        for ending, content in files.items():
            Path(f"in.{ending}").write_bytes(content.encode() if type(content) is str else content)
            command += f" --input in.{ending}"
        Path(output).write_bytes(b"earlier")
        before = sorted(tmp_path.iterdir())
        failed = main(["run", model, "--output", output, "--signature", *command.split()])
        run.said = capsys.readouterr().err
        assert sorted(tmp_path.iterdir()) == before
        if failed:
            assert Path(output).read_bytes() == b"earlier"
            return run.said
        if output.endswith(".npz"):
            return dict(np.load(output))
        text = io.StringIO(Path(output).read_bytes().decode(), newline="")
        if output.endswith(".csv"):
            return list(csv.reader(text))
        return [json.loads(line, parse_constant=pytest.fail) for line in text]

    return run


def values(rows, key="x"):
    assert not isinstance(rows, str), rows
    return [row[key] for row in rows]


SEMICOLONS = "id;age;height;city\n1;34;1,75;Zürich\n2;1.200;-0,5;Paris, TX\n3;7;1 234,5;Oslo\n"
SAVED = {
    "clean": PEOPLE,
    "marked": PEOPLE.encode("utf-8-sig"),
    "unicode text": re.sub(",(?! )", "\t", PEOPLE).replace("\n", "\r\n").encode("utf-16"),
    "old mac": PEOPLE.replace("\n", "\r").rstrip(),
    "compressed": gzip.compress(PEOPLE.encode()),
    "german": "sep=;\n" + SEMICOLONS,
    "titled": "People, by age\n\n" + PEOPLE.replace("\n2", "\n,,,\n  \n\n2"),
    "typed": PEOPLE.replace("age,height,city", " AGE , Height,City").replace(",Oslo", ", Oslo ,"),
    "spelled": PEOPLE.replace("1200", '"1,200"').replace("34,", "34.0,").replace("-", "\u2212"),
}


@pytest.mark.parametrize("name", SAVED)
def test_csv_as_people_save_it(name, run):
    assert run("people", CSV=SAVED[name]) == ECHOED
    assert ("is the header" in run.said) == (name in ("german", "titled"))


def test_options_settle_what_is_ambiguous(run):
    assert run("people --encoding cp1252", csv=PEOPLE.encode("cp1252")) == ECHOED
    for mark, height in {"point": 1.234, "comma": 1234}.items():
        rows = run(f"people --decimal {mark}", csv="age;height;city\n1;1.234;a")
        assert values(rows, "height") == [height]


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("vector", "x_2,x_0,x_1\n3,1,2"),
        ("vector", "X[1];X[2];X[3]\n1;2;3"),
        ("vector", 'x\n"[1, 2, 3]"'),
        ("vector --columns c,b,a", "a,b,c\n3,2,1"),
        ("fixed --columns x=a,a,b", "a,b\n1,2"),
    ],
)
def test_vectors_in_csv(command, text, run):
    (row,) = run(command, csv=text)
    assert row in ({"row": 1, "x": [1, 2, 3]}, {"row": 1, "y": [2, 2, 4]})


def test_integers_stay_exact(run):
    big = 2**63 - 1
    expected = [[[big, -big], [1, 0]]]
    assert values(run("matrix", csv=f"x0,x1,x2,x3\n{big},-{big},1,0")) == expected
    assert values(run("matrix", csv=f"x0,x1,x2,x3\n{big},-{big}.0,1e0,FALSE")) == expected
    assert values(run("matrix", jsonl=f'[{big}, "-{big}", 1.0, false]')) == expected


@pytest.mark.parametrize("seed", range(4))
def test_any_table_reads_back_across_pieces(seed, run, monkeypatch):
    rng, text = np.random.default_rng(seed), io.StringIO()
    monkeypatch.setattr(records, "_PIECE", int(rng.integers(5, 200)))
    letters = list("abé" + ' ,;"\n\r' * (seed % 2))
    rows = [
        {"age": n - 9, "city": f"<{''.join(rng.choice(letters, 5))}>", "height": n / 4}
        for n in range(300)
    ]
    writer = csv.DictWriter(text, rows[0], delimiter=",;"[seed // 2])
    writer.writeheader()
    writer.writerows(rows)
    assert run("people", csv=text.getvalue()) == [{"row": n} | x for n, x in enumerate(rows, 1)]
    lines = len(text.getvalue().splitlines())
    assert f"in.csv, line {lines + 1}: " in run("people", csv=text.getvalue() + "bad")


@pytest.mark.parametrize(("separator", "mark"), [",.", ";,", "\t."])
def test_numbers_read_as_python_reads_them(separator, mark, run, monkeypatch):
    monkeypatch.setattr(records, "_PIECE", 100)
    texts = [f"{x:.7g}" for x in RNG.normal(size=600) * 10.0 ** RNG.integers(-9, 9, 600)]
    texts[300::50] = "-0", ".5", "+1", "007", "-inf", "0"
    lines = ["x0", "x1", "x2", *(text.replace(".", mark) for text in texts)]
    table = "".join(x + (separator, separator, "\r\n")[n % 3] for n, x in enumerate(lines))
    expected = np.float32([float(text) for text in texts])
    assert run("vector", "out.npz", csv=table)["x"].tobytes() == expected.tobytes()
    for bad in "1 2", "1  2 3", "1 2 3 4", " 1 2":
        said = run("vector", csv=table + "\n" * 200 + (bad.replace(" ", separator) + "\n") * 40)
        assert "line 402: " in said


def test_json_lines(run):
    lines = [json.dumps({key.title(): x for key, x in row.items()}) for row in ECHOED]
    assert run("people", jsonl="\r\n\r\n".join(lines).encode("utf-16")) == ECHOED
    lists = [[1], [2], [3, 4], [], [5]]
    assert values(run("lists", jsonl="\n".join(map(str, lists)))) == lists


def test_odd_values_have_a_form(run):
    line = '[NaN, "Infinity", -Infinity]\n[-1, 0.1, 1e-30]'
    assert values(run("vector", jsonl=line)) == [["NaN", "Infinity", "-Infinity"], [-1, 0.1, 1e-30]]
    table = run("vector", "out.csv", jsonl=line)
    assert table[:2] == [["row", "x_0", "x_1", "x_2"], ["1", "nan", "inf", "-inf"]]
    assert table[2][:3] == ["2", "-1.0", "0.1"]
    assert values(run("text", jsonl='{"b64": "/wA="}')) == [{"b64": "/wA="}]
    assert run("text", "out.csv", jsonl='{"b64": "/wA="}')[1] == ["1", "base64:/wA="]


def test_formulas_stay_text(run):
    formulas, plain = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1"], ["-5", 'a;"=b\r', ""]
    table = run("text", "out.csv", jsonl="\n".join(map(json.dumps, formulas + plain)))
    assert [x for _, x in table[1:]] == [f"'{x}" for x in formulas] + plain
    assert values(run("text", csv='x\n" a "\n b, c \n')) == [" a ", "b, c"]


HEAD = "age,height,city\n1,2,a\n"
BAD = [
    ("people", "csv", HEAD + "1,n/a,b", "line 3: 'n/a' is not a number"),
    ("people", "csv", HEAD + "1,,b", "line 3: the value for the input 'height'"),
    ("people", "csv", HEAD + "1.5,2,b", "cannot hold 1.5"),
    ("people", "csv", HEAD + "4294967296,2,b", "cannot hold 4294967296"),
    ("people", "csv", HEAD + "1,1e60,b", "cannot hold 1e+60"),
    ("people", "csv", HEAD + "1_0,2,b", "'1_0' is not a number"),
    ("people", "csv", HEAD + "1,2,5,b", "line 3: it has 4 fields"),
    ("people", "csv", HEAD + '1,2,"b\n1,2,c', "line 3: a quote is not closed"),
    ("people", "csv", HEAD + '1,"1,234",b', "--decimal"),
    ("people", "csv", "age;height;city\n1;1.234;a", "--decimal"),
    ("people", "csv", "age;height;city\n1;1,5;a\n1;2.5;a", "line 3: '2.5' has '.'"),
    ("people", "csv", PEOPLE + "Total,1241,1235.75,", "line 5: the last row holds totals"),
    ("people", "csv", PEOPLE.encode("cp1252"), "line 2: it is not utf-8 text"),
    ("people", "csv", PEOPLE.encode("utf-16-le"), "--encoding"),
    ("people", "csv", "Title\nage,city\n", "line 2: there is no column for the input 'height'"),
    ("people", "csv", "Age,AGE,height,city\n", "'age' is there 2 times"),
    ("people", "csv", "age,height,city\n\n", "has no rows"),
    ("vector", "csv", "x0,x1,x3\n", "no gap"),
    ("vector", "csv", "x0,x1,x2\n1,?,3", "in the column 'x1'"),
    ("vector", "csv", "1,2,3\n", "--columns"),
    ("vector", "jsonl", "[1,2,3]\n\n[1,2]", "line 3: the input 'x'"),
    ("vector", "jsonl", "[1,null,3]", "cannot take null"),
    ("vector", "jsonl", '[{"x": [1,2,3]}]', "one whole object on each line"),
    ("vector", "jsonl", '{"y": 1}', "no key for the input 'x'"),
    ("vector", "jsonl", "[" * 40 + "]" * 40, "past the limit of 32"),
    ("vector", "jsonl", "[" * 10**5, "past the limit of 32"),
    ("vector", "xlsx", "PK", "--format"),
    ("lookup", "jsonl", "0\n1\n\n2\n1", "line 4: the model refuses it"),
    ("summed", "jsonl", "[1,2,3]\n[1,2,3]", "--only"),
    ("fixed --batch-size 2", "jsonl", "[1,2,3]", "the signature fixes 4"),
    ("people", "tfrecord", records.framed(b"")[:-1], "truncated record 1"),
    ("people", "tfrecord", records.framed(b""), "record 1: there is no feature"),
    ("image", "png", "", "--pixels"),
    ("image --pixels raw", "png", "<html>", "in.png: it is not an image"),
    ("vector --pixels unit", "jsonl", "[1,2,3]", "--pixels is for images"),
    ("one --input **/*.png", "png", "", "there is no **"),
    ("sound", "wav", "", "--sample-rate"),
]


@pytest.mark.parametrize(("command", "ending", "content", "says"), BAD, ids=[x[3] for x in BAD])
def test_bad_input_is_named(command, ending, content, says, run):
    (message,) = run(command, **{ending: content}).splitlines()
    assert says in message


def test_long_lines_and_rows_are_refused(run, monkeypatch):
    monkeypatch.setattr(limits, "ROW", limits.ROW._replace(most=1000))
    monkeypatch.setattr(records, "_PIECE", 100)
    assert "line 2 of in.jsonl is past the limit" in run("text", jsonl='"a"\n' + "a" * 1200)
    assert "row at line 2 of in.csv is past the limit" in run("text", csv='x\n"' + "a\n" * 900)


def test_batches_follow_the_signature(run, mode):
    lines = "\n".join(str([n] * 3) for n in range(10))
    assert values(run("fixed", jsonl=lines), "y") == [[2 * n] * 3 for n in range(10)]
    assert values(run("summed --batch-size 1", jsonl=lines), "y") == list(range(0, 30, 3))
    assert len(run("summed --only x", jsonl=lines)) == 10
    assert values(run("scalar", csv="x\n1\n2"), "y") == [[1, -1], [2, -2]]


def test_the_last_batch_has_the_compiled_shape(run, monkeypatch):
    shapes, call = [], job.Signature.__call__
    monkeypatch.setattr(
        job.Signature, "__call__", lambda f, x: shapes.append(x["x"].shape) or call(f, x)
    )
    assert len(run("vector", jsonl="[1,2,3]\n" * 600)) == 600
    assert shapes == [(256, 3)] * 3


def test_the_output_is_never_an_input(run):
    assert "is among the inputs" in run("text --input .", "out.csv")
    assert "must end in" in run("text", "out.xlsx", csv="x\na")
    assert "line 2: the output 'x' has shape (2,)" in run("lists", "out.npz", jsonl="[1]\n[1,2]")


@pytest.mark.parametrize("order", "CF")
def test_arrays_are_cut_only_if_no_result_changes(order, run, monkeypatch):
    monkeypatch.setattr(job, "_ONE_CALL", 100)
    x = np.asarray(
        RNG.random((1001, 3), np.float32) * (np.arange(1001) > 300)[:, None], order=order
    )
    np.save("in.npy", x)
    np.savez_compressed("in.npz", x=x)
    for name in "in.npy", "in.npz":
        np.testing.assert_array_equal(run(f"fixed --input {name}", "out.npz")["y"], 2 * x)
        centred = run(f"centred --input {name}", "out.npz")
        np.testing.assert_allclose(centred.pop("y"), x - x.mean(0), atol=1e-5)
        assert not centred
    assert run("summed --input in.npy", "out.npz")["y"] == pytest.approx(x.sum())
    assert values(run("vector --input in.npy"), "row") == list(range(1, 1002))
    assert values(run("vector --input in.npy --whole"), "row") == list(range(1, 1002))
    np.save("in.npy", np.int32([0] * 700 + [5, 0]))
    assert "in.npy, row 701: the model refuses it" in run("lookup --input in.npy")


@pytest.mark.parametrize("name", ["in.npy", "in.npz", "in.csv"])
def test_memory_does_not_grow_with_the_rows(name, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    peaks = []
    for count in 1, 1, 10:
        if name == "in.csv":
            Path(name).write_text("id,x\n" + f"{'i' * 400},{'x' * 100}\n" * 4000 * count)
        else:
            x = np.zeros((1300 * count, 1000), np.float32)
            np.save(name, x) if name == "in.npy" else np.savez(name, x=x)
        key = "text" if name == "in.csv" else "lists"
        tracemalloc.start()
        assert not main(["run", model, "--signature", key, "--input", name, "--output", "o.npz"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + (8 << 20)
    assert len(np.load("o.npz")["x"]) in (13_000, 40_000)


def write_people(tensorflow, path, compression):
    with tensorflow.io.TFRecordWriter(path, compression) as writer:
        for row in ECHOED:
            features = (example := tensorflow.train.Example()).features.feature
            features["age"].int64_list.value.append(row["age"])
            features["Height"].float_list.value.append(row["height"])
            features["city"].bytes_list.value.append(row["city"].encode())
            writer.write(example.SerializeToString())


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_records(compression, run, tensorflow):
    for name in "part-10", "part-2":
        write_people(tensorflow, name, compression)
    assert run("people --input part-2 --format tfrecord") == ECHOED
    results = run("parsed --input part-* --format tfrecord", "out.npz")
    assert {name: array.tolist() for name, array in results.items()} == {
        "file": [b"part-2"] * 3 + [b"part-10"] * 3,
        "row": [1, 2, 3] * 2,
        "age": [34, 1200, 7] * 2,
    }


def encoded(pixels, kind="PNG", mode=None, **options):
    image, stream = Image.fromarray(pixels), io.BytesIO()
    (image.quantize() if mode == "P" else image.convert(mode)).save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("shape", [(12, 20), (20, 9)])
def test_images_are_resized_and_scaled_as_in_tensorflow(shape, run, tensorflow):
    data = encoded(PHOTO.reshape(-1, 3)[: np.prod(shape)].reshape(*shape, 3), "JPEG")
    image, size = tensorflow.io.decode_jpeg(data).numpy(), (6, 8)
    centre = image[:, 2:18] if shape == (12, 20) else image[7:13]
    stretched = tensorflow.image.resize(image, size)
    expected = {
        "stretch --pixels raw": stretched,
        "stretch --pixels torch": (stretched / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
        "stretch --pixels caffe": stretched[..., ::-1] - [103.939, 116.779, 123.68],
        "crop --pixels unit": tensorflow.image.resize(centre, size) / 255,
        "pad --pixels signed": tensorflow.image.resize_with_pad(image, *size) / 127.5 - 1,
    }
    for options, pixels in expected.items():
        np.testing.assert_allclose(
            values(run(f"image --resize {options}", JPG=data))[0], pixels, 0, 1e-3
        )
    assert "pass --resize" in run("image --pixels raw", JPG=data)
    assert np.shape(values(run("one --resize pad --size 4x5", JPG=data))) == (1, 4, 5, 3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_turned_upright(orientation, run):
    (exif := Image.Exif())[0x0112] = orientation
    for kind in "PNG", "JPEG":
        data = encoded(PHOTO, kind, exif=exif)
        (stored,) = values(run("one --ignore-exif", png=data))
        upright = Image.open(io.BytesIO(encoded(np.uint8(stored), exif=exif)))
        assert values(run("one", png=data)) == [np.array(ImageOps.exif_transpose(upright)).tolist()]
    assert ("--ignore-exif" in run("text", jpg=data)) == (orientation > 1)


def test_every_kind_of_image_in_a_folder(run):
    grey = PHOTO[..., :1].repeat(3, 2)
    files = {f"{mode}.png": encoded(grey, mode=mode) for mode in ("L", "LA", "P", "RGB", "RGBA")}
    files |= {f"in/{x}.{x}": encoded(grey, x, "P", lossless=True) for x in ("BMP", "GIF", "WEBP")}
    files |= {"wide.png": encoded(grey[..., 0] * np.uint16(257)), "z.tif": encoded(grey, "TIFF")}
    for name, data in (files | dict.fromkeys(["._a.png", ".b/c.png", "about.csv"], b"?")).items():
        file_system("ram://").create_dirs(os.path.dirname(path := f"ram://photos/{name}"))
        file_system(path).write(path, data)
    rows = run("one --input ram://photos")
    assert run.said == "tenfold: left out 1 not named as images: 'about.csv'\n"
    assert rows == [{"file": name, "x": grey.tolist()} for name in sorted(files)]
    greys = values(run("grey --input ram://photos/*.png --pixels raw"))
    np.testing.assert_allclose(greys, [grey[..., 0]] * 6)
    planes = values(run("planes --pixels raw", png=encoded(PHOTO)))
    assert planes == [PHOTO.transpose(2, 0, 1).tolist()]
    assert run("text", "out.npz", png=files["P.png"])["x"].tolist() == [files["P.png"]]
    file_system("ram://").delete_tree("ram://photos")


def test_transparency_needs_a_background(run):
    data = encoded(np.uint8([[[10, 20, 30, 0], [100, 100, 100, 255]]]))
    assert "--background" in run("one", png=data)
    for name, color in {"white": [255] * 3, "black": [0] * 3, "ignore": [10, 20, 30]}.items():
        assert values(run(f"one --background {name}", png=data)) == [[[color, [100] * 3]]]


def sound(samples, rate=16000):
    with wave.open(stream := io.BytesIO(), "wb") as file:
        file.setparams((len(samples[0]), 2, rate, 0, "NONE", ""))
        file.writeframes(np.int16(samples).tobytes())
    return stream.getvalue()


def test_sounds(run):
    stereo, command = sound([[16384, 0]] * 3), "sound --sample-rate 16000"
    assert values(run(command, WAV=sound([[-16384] * 2] * 5))) == [[-0.5] * 5]
    assert "at 8000 Hz" in run(command, wav=sound([[0]] * 5, 8000))
    assert "--mono" in run(command, wav=stereo)
    assert "--pad-or-trim" in run(f"{command} --mono", wav=stereo)
    assert values(run(f"{command} --mono --pad-or-trim", wav=stereo)) == [[0.25] * 3 + [0, 0]]


@pytest.mark.parametrize(
    "labels",
    [
        b"cat\ndog\nsea lion",
        'cat \r\n\r\ndog;;\r\n"sea lion"\r\n\r\n'.encode("utf-16"),
        b"id,name\n2,sea lion\n0,cat\n1,dog\n",
    ],
)
def test_top_classes(labels, run):
    Path("labels.txt").write_bytes(labels)
    best = {"row": 1, "class": [2, 0], "label": ["sea lion", "cat"], "score": [3, 2]}
    assert run("vector --top 2 --labels labels.txt", jsonl="[2, NaN, 3]") == [best]
    assert "but the model scores 4" in run("lists --labels labels.txt", jsonl="[1,2,3,4]")


def test_a_terminal_has_a_bar_and_a_kill_changes_nothing(model, tmp_path):
    pty = pytest.importorskip("pty")
    (tmp_path / "in.csv").write_text("x\n" + "1\n" * 10**6)
    (tmp_path / "out.csv").write_text("earlier")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "tenfold", "run", model, "--signature", "scalar"]
    command += ["--input", "in.csv", "--output", "out.csv"]
    settings = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=tmp_path, stderr=terminal, env=settings) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"[1-9]\d*/\?", shown):
            shown += os.read(screen, 4096)
        process.kill()
    os.close(screen)
    assert process.returncode == -signal.SIGKILL
    assert sorted(os.listdir(tmp_path)) == ["in.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_the_documented_commands(tensorflow, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save("prices", signature(lambda age: {"price": 2 * age}, age=[None]))
    save("classifier", signature(lambda x: {"y": tf.reduce_mean(x, [1, 2])}, x=[None, 4, 4, 3]))
    save("keywords", signature(x=[None, 3]))
    with tf.Graph().as_default() as graph:
        tf.negative(tf.compat.v1.placeholder(tf.float32, name="x"), name="logits")
    files = {"graph.pb": graph.as_graph_def().SerializeToString(), "houses.csv": PEOPLE.encode()}
    files |= {"labels.txt": b"red\ngreen\nblue\n", "clips/a.wav": sound([[16384]])}
    files["photos/a.png"] = encoded(np.uint8([[[51, 0, 255]]]))
    for folder in "photos", "clips", "shards":
        os.mkdir(folder)
    for name, data in files.items():
        Path(name).write_bytes(data)
    write_people(tensorflow, "shards/a.tfrecord.gz", "GZIP")
    np.savez("in.npz", age=[1.0])
    np.save("in.npy", [1.0])
    page = (Path(__file__).parents[2] / "docs" / "batch.md").read_text()
    for command in re.findall(r"^tenfold (run .*)", page, re.MULTILINE):
        assert not main(shlex.split(command))
    printed = capsys.readouterr()
    assert not printed.err
    assert "\na.png,2,0,blue,red,1.0,0.2" in printed.out and "[-1.]" in printed.out
    assert Path("results.csv").read_text() == "row,price\n1,68.0\n2,2400.0\n3,14.0\n"
    first = {"file": "shards/a.tfrecord.gz", "row": 1, "price": 68}
    assert json.loads(Path("results.jsonl").read_text().splitlines()[0]) == first
    assert np.load("results.npz")["x"].tolist() == [[0.5, 0, 0]]
    assert np.load("out.npz")["price"] == [2]
    assert not main(["run", "prices", "--input", "houses.csv", "houses.csv"])  # as a shell gives it
    assert capsys.readouterr().out.count("houses.csv,3,14.0") == 2
