#!/bin/bash
# Called once by VNN-COMP's harness. PYTHON names the interpreter to build on, which must be 3.11 or later.
usage="v1"
. "$(dirname "$0")/common.sh"

"${PYTHON:-python3}" -m venv "$here/.venv"
"$here/.venv/bin/python" -m pip install "$here/.." onnxruntime
"$here/.venv/bin/python" -P -m exactnets verify --prepare
