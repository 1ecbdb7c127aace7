"""Wall time of each feature at a usual size and at ten times that, in Python and as a command.

Usage: python benchmarks/features.py [NAME...]

Both are warm. Python's time is the call's alone, on one core. A command also starts up, reads its
input, uses every core, and writes its files and its report.
"""

import subprocess
import sys
import time
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

from apophany import behaviour
from apophany.behaviour import Setup, generate_task, simulate
from apophany.data.assets import load_network, load_recordings
from apophany.data.fits import save_fit
from apophany.delusion import explain
from apophany.hallucination import Gains, perceive, spectrogram, stimuli

PEOPLE = 10


def people(task, times):
    return simulate(generate_task(task, None, PEOPLE * times), setup=Setup(task=task)).trials


def fitting(task, options, times):
    (trials := people(task, times)).to_csv("trials.csv", index=False)
    call = partial(behaviour.fit, trials, None, Setup(task=task))
    return call, f"fit trials.csv --task {task} {options} --out fit"


def stored_fit(times):
    trials = people("reversal", times)
    trials["group"] = pd.factorize(trials["subject"])[0] % 2
    save_fit(found := behaviour.fit(trials, ["delta", "hmm"], Setup(task="reversal")), "fit")
    return found


def compare(times):
    return partial(behaviour.compare, stored_fit(times)), "compare fit --out compared"


def group(times):
    call = partial(behaviour.infer_group, stored_fit(times), "delta", formula="group", workers=1)
    return call, "group fit --model delta --formula group --out grouped"


def simulating(times):
    call = partial(
        simulate, generate_task("reversal"), "causes", 20 * times, Setup(task="reversal")
    )
    return call, f"simulate --task reversal --people {20 * times} --out simulated"


def recover(times):
    schedule, count = generate_task("reversal", None, PEOPLE * times), PEOPLE * times
    call = partial(behaviour.recover, schedule, "causes", count, Setup(task="reversal"))
    return call, f"recover --task reversal --people {count} --out recovered"


def correlated_columns(times):
    rng = np.random.default_rng(times)
    noise = rng.multivariate_normal(np.zeros(4), 0.7 + 0.3 * np.eye(4), 250 * times)
    values = noise + rng.normal(0, 4, (3, 4))[rng.integers(3, size=len(noise))]
    (table := pd.DataFrame(values, columns=list("abcd"))).to_csv("values.csv", index=False)
    return partial(explain, table), "explain values.csv --json"


def hallucinate(times):
    blanks, network = stimuli.blank(100 * times), load_network("competitive")
    call = partial(perceive, network, blanks, gains=Gains(1e-4), temperature=1)
    options = f"--sensory-gain 1e-4 --temperature 1 --count {100 * times}"
    return call, f"perceive blank {options} --out seen.npz"


def hear(times):
    words, network = load_recordings()[: 2 * times], load_network("voices")
    files = [f"{number}.wav" for number in range(len(words))]
    for name, word in zip(files, words, strict=True):
        soundfile.write(name, word, 8000)

    def call():
        return perceive(network, np.array(list(map(spectrogram, words))))

    return call, f"perceive {' '.join(files)} --network voices --out heard.npz"


FEATURES = {
    "sorting": partial(fitting, "sorting", "--observation observation --observation observation_2"),
    "reversal": partial(fitting, "reversal", ""),
    "probability": partial(fitting, "probability", ""),
    "beads": partial(fitting, "beads", "--jars jars"),
    "detection": partial(fitting, "detection", ""),
    "compare": compare,
    "group": group,
    "simulate": simulating,
    "recover": recover,
    "explain": correlated_columns,
    "hallucinate": hallucinate,
    "hear": hear,
}


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


if __name__ == "__main__":
    program = Path(sys.executable).with_name("apophany")
    for name in sys.argv[1:] or FEATURES:
        found = []
        for times in (1, 10):
            with TemporaryDirectory() as folder, chdir(folder):
                call, command = FEATURES[name](times)
                if times == 1:
                    call()
                words = [program, *command.split()]
                run = partial(subprocess.run, words, check=True, capture_output=True)
                found.append((seconds(call), seconds(run)))
        print(
            f"| {name} |", " | ".join(f"{s:.2g}" for s in np.transpose(found).flat), "|", flush=True
        )
