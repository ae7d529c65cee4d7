"""Reading tables beside pandas' own readers, in CPU seconds, as Markdown tables."""

import gzip
import resource
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import exactnets as en

SIZES, WIDTH = (100, 200_000), 8
NAMES = [f"x{index}" for index in range(WIDTH)]
# What a user would write instead of `exactnets eval`, in floats and with no bound on the error.
PEER = """
import sys, numpy, pandas
frame, net = getattr(pandas, sys.argv[1])(sys.argv[2]), numpy.load(sys.argv[3])
hidden = numpy.maximum(frame[net["input_names"]].to_numpy() @ net["W0"].T + net["b0"], 0)
print("\\n".join(map(str, (hidden @ net["W1"].T + net["b1"])[:, 0].tolist())))
"""


def timed(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def timed_process(*arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def write_files(folder, n_rows):
    import pandas

    long = pandas.DataFrame(np.random.default_rng(n_rows).normal(0, 10, (n_rows, WIDTH)), columns=NAMES)
    short = long.round(2)
    long.to_csv(folder / "17-digits.csv", index=False)
    long.to_parquet(folder / "floats.parquet")
    short.to_csv(folder / "4-digits.csv", index=False)
    (folder / "4-digits.csv.gz").write_bytes(gzip.compress((folder / "4-digits.csv").read_bytes(), 1))
    write_workbook(folder / "4-digits.xlsx", short)


def write_workbook(path, frame):
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([NAMES, *frame.to_numpy().tolist()]):
            sheet.write_row(index, 0, row)


def reading(folder, n_rows):
    import pandas

    peers = {
        "4-digits.csv": pandas.read_csv,
        "4-digits.csv.gz": pandas.read_csv,
        "17-digits.csv": pandas.read_csv,
        "4-digits.xlsx": lambda path: pandas.read_excel(path, engine="calamine"),
        "floats.parquet": pandas.read_parquet,
    }
    for name, peer in peers.items():
        compare(folder / name, peer, n_rows)


def compare(path, peer, n_rows):
    repeats, tables = 5 if n_rows < 1000 else 1, []
    theirs = timed(lambda: peer(path), repeats)
    ours = timed(lambda: tables.append(en.read_table(path)), repeats)
    exact = ours + timed(lambda: tables.pop().X, repeats)
    ratios = f"{ours / theirs:.1f}, {exact / theirs:.1f}"
    print(f"| {path.name} | {n_rows:,} | {theirs:.3g} | {ours:.3g} | {exact:.3g} | {ratios} |")


def commands(folder, n_rows, net):
    for name, reader in (("17-digits.csv", "read_csv"), ("floats.parquet", "read_parquet")):
        theirs = timed_process("-c", PEER, reader, folder / name, net)
        ours = timed_process("-m", "exactnets", "eval", net, folder / name)
        print(f"| {name} | {n_rows:,} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.1f} |")


def main(root):
    folders = {n_rows: root / str(n_rows) for n_rows in SIZES}
    print(
        f"{WIDTH} columns. pandas rounds to floats, and reads workbooks with its fastest engine, calamine.\n"
    )
    print("| File | Rows | pandas | read_table | and its exact X | Ratios |\n|---|---|---|---|---|---|")
    for n_rows, folder in folders.items():
        folder.mkdir()
        write_files(folder, n_rows)
        reading(folder, n_rows)
    rng = np.random.default_rng(0)
    layers = [(rng.normal(0, 0.3, shape), rng.normal(size=shape[0])) for shape in ((32, WIDTH), (1, 32))]
    en.Net.from_layers(layers).with_input_names(NAMES[::-1]).save(root / "net.npz")
    print("\n| File | Rows | pandas and NumPy | exactnets eval | Ratio |\n|---|---|---|---|---|")
    for n_rows, folder in folders.items():
        commands(folder, n_rows, root / "net.npz")


if __name__ == "__main__":
    if all(map(find_spec, ("pandas", "pyarrow", "python_calamine", "xlsxwriter"))):
        with tempfile.TemporaryDirectory() as name:
            main(Path(name))
    else:
        print("left out: all of it, which needs pandas and the writers of workbooks; pip install '.[test]'")
