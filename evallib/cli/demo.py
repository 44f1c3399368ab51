"""An invented school diabetes screen, with a few faults planted for evallib to find.

python -m evallib.cli.demo lake/predictions
python -m evallib.cli.demo lake/grades --grades
"""

import sys
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit, softmax

FIRST_DAY, DAYS = date(2026, 1, 5), 112
SCHOOLS = ["North", "Riverside", "Hillcrest", "Eastgate", "Meadow Primary"] + [
    f"{place} {kind}"
    for place in ("Oak", "Elm", "Birch", "Cedar", "Maple", "Harbour", "Lakeside")
    for kind in ("Academy", "College", "School")
]
ETHNICITIES = {
    "White": 0.46,
    "Asian": 0.2,
    "Black": 0.14,
    "Hispanic": 0.12,
    "Mixed": 0.06,
    None: 0.02,
}


def screen(pupils: int = 160_000, seed: int = 7) -> pa.Table:
    """Sixteen weeks of screening, by two models and a nurse.

    Both models read North's meter too low, and are weaker on Asian pupils and on the young, whom
    Meadow Primary teaches. v2 beats v1 except at Riverside. Eastgate slips in the last four weeks.
    v2's scores for the healthy creep up, too slowly to show from one month to the next.
    """
    rng = np.random.default_rng(seed)
    sizes = np.append([2.2, 2.0, 1.0, 2.0, 1.6], rng.lognormal(-0.3, 0.6, len(SCHOOLS) - 5))
    school = np.array(SCHOOLS)[rng.choice(len(SCHOOLS), pupils, p=sizes / sizes.sum())]
    age = np.where(
        school == "Meadow Primary", rng.integers(8, 12, pupils), rng.integers(10, 18, pupils)
    )
    ethnicity = rng.choice(np.array(list(ETHNICITIES)), pupils, p=list(ETHNICITIES.values()))
    day = rng.integers(0, DAYS, pupils)
    diabetic = rng.random(pupils) < 0.08

    weakness = 0.95 * (school == "North") + 0.35 * (ethnicity == "Asian") + 0.6 * (age < 12)
    weakness += 0.9 * ((school == "Eastgate") & (day >= DAYS - 28))
    shared = rng.normal(size=pupils)

    def risk(
        separation: float, own_weakness: np.ndarray | float = 0.0, creep: float = 0.0
    ) -> np.ndarray:
        reading = 0.85 * shared + 0.527 * rng.normal(size=pupils)
        reading += diabetic * (separation + 0.3 - weakness - own_weakness)
        reading += ~diabetic * creep * (day - (DAYS - 14)) / DAYS
        return expit(np.log(0.08 / 0.92) + separation * (reading - separation / 2)).round(5)

    return pa.table(
        {
            "pupil_id": np.arange(1, pupils + 1),
            "screened_on": np.datetime64(FIRST_DAY) + day,
            "school": school,
            "class": np.char.add((age - 5).astype(str), rng.choice(["A", "B"], pupils)),
            "age": age,
            "sex": rng.choice(["F", "M"], pupils),
            "ethnicity": pa.array(ethnicity, pa.string()),
            "risk_v1": risk(1.9),
            "risk": risk(2.4, 1.2 * (school == "Riverside"), creep=0.4),
            "nurse_flag": (risk(1.3) >= 0.15).astype(np.int32),
            "diabetic": pa.array(diabetic.astype(np.int32), mask=rng.random(pupils) < 0.01),
        }
    )


def grades(pupils: int = 160_000, seed: int = 8) -> pa.Table:
    """The same pupils, graded as healthy, prediabetic or diabetic by a model and a nurse.

    North's meter reads high values too low, so its diabetic pupils pass for prediabetic. The model
    takes many young prediabetic pupils for healthy.
    """
    rng, table = np.random.default_rng(seed), screen(pupils).select(range(7))
    names, shares = np.array(["healthy", "prediabetic", "diabetic"]), np.array([0.78, 0.15, 0.07])
    grade, levels = rng.choice(3, pupils, p=shares), np.array([0, 2.6, 5.2])
    low = 1.1 * ((table["school"].to_numpy() == "North") & (grade == 2))
    young = 0.7 * ((table["age"].to_numpy() < 12) & (grade == 1))
    reading = levels[grade] - low + rng.normal(size=pupils)

    def chances(seen: np.ndarray) -> np.ndarray:
        return softmax(np.log(shares) - (seen[:, None] - levels) ** 2 / 2, axis=1)

    for name, column in zip(names, chances(reading - young).round(4).T, strict=True):
        table = table.append_column(f"p_{name}", pa.array(column))
    nurse = names[chances(reading + rng.normal(0, 0.8, pupils)).argmax(axis=1)]
    table = table.append_column("nurse_grade", pa.array(nurse))
    return table.append_column("outcome", pa.array(names[grade], mask=rng.random(pupils) < 0.01))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(grades() if "--grades" in sys.argv else screen(), folder / "screen.parquet")
