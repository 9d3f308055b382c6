"""Installs the peers, each in a virtual environment of its own, and exports the workloads.

They go in TENFOLD_PEERS, or else ~/.cache/tenfold-peers. Whatever is there already is kept.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ.get("TENFOLD_PEERS") or Path.home() / ".cache" / "tenfold-peers").resolve()
WORKLOADS = [
    "mlp",
    "recommender",
    "lstm",
    "transformer",
    "mobilenet_v2",
    "efficientnet_b0",
    "resnet50",
    "unet",
]
_TENSORFLOW = "tensorflow-cpu" if os.uname().machine == "x86_64" else "tensorflow"
_PACKAGES = {
    "tensorflow": [f"{_TENSORFLOW}==2.22.*", "pillow", "pytest"],
    "convert": [f"{_TENSORFLOW}==2.21.*", "tf2onnx"],
    "runtimes": ["onnxruntime", "openvino"],
    "pytorch": ["torch==2.13.0", "numpy"],
}


def python_of(environment: str) -> Path:
    return PEERS / environment / "bin" / "python"


def _install(environment: str) -> None:
    done, packages = PEERS / environment / "done", " ".join(_PACKAGES[environment])
    if done.exists() and done.read_text() == packages:
        return
    print(f"Installing {packages}", flush=True)
    subprocess.run([sys.executable, "-m", "venv", PEERS / environment], check=True)
    pip = [python_of(environment), "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", *_PACKAGES[environment]], check=True)
    if environment == "runtimes":  # it reports usage over the network
        subprocess.run([*pip, "uninstall", "--yes", "openvino-telemetry"], check=True)
    done.write_text(packages)


def _export(folder: Path) -> None:
    if not (folder / "case.json").exists():
        print(f"Exporting {folder.name}", flush=True)
        command = [python_of("tensorflow"), HERE / "make_workloads.py", folder.parent, folder.name]
        subprocess.run(command, check=True)
    if not (folder / "model.onnx").exists():
        options = ["--saved-model", folder / "model", "--output", folder / "model.onnx"]
        command = [python_of("convert"), "-m", "tf2onnx.convert", "--opset", "17", *options]
        with open(folder / "convert.log", "w") as log:
            if subprocess.run(command, stdout=log, stderr=log).returncode:
                print(f"ONNX Runtime will not run {folder.name}: see {log.name}", file=sys.stderr)


def main(names: list[str]) -> None:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    for environment in _PACKAGES:
        _install(environment)
    for name in names or WORKLOADS:
        _export(PEERS / "workloads" / name)


if __name__ == "__main__":
    main(sys.argv[1:])
