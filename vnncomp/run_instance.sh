#!/bin/bash
# Decides one instance. ONNX is a file or, for several networks, a list such as [('f', 'a.onnx'), ('g', 'b.onnx')].
# The competition's 2.0 queries declare float32 tensors. They are read as real, so an unsat is about the reals.
usage="v1 CATEGORY ONNX VNNLIB RESULT_FILE TIMEOUT"
. "$(dirname "$0")/common.sh"

exec "$python" -P -m exactnets verify --as-real --network="$3" --vnncomp="$5" --timeout="$6" -- "$4"
