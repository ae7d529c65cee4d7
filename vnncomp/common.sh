# Sourced by the three scripts, with their arguments. EXACTNETS_PYTHON names a Python that already has exactnets and
# onnxruntime; otherwise they use the environment that install_tool.sh makes in this folder.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=${EXACTNETS_PYTHON:-$here/.venv/bin/python}

if [ "${1:-}" != v1 ] || [ $# -ne "$(wc -w <<<"$usage")" ]; then
    echo "usage: $(basename "$0") $usage" >&2
    exit 2
fi
