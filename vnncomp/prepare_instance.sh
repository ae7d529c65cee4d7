#!/bin/bash
# Called before each instance, off the clock. It does not look at the instance: the rules allow no analysis here, and a
# failure would skip the rest of the category.
usage="v1 CATEGORY ONNX VNNLIB"
. "$(dirname "$0")/common.sh"

exec "$python" -P -m exactnets verify --prepare
