# A school diabetes screen. `make demo` invents the data and runs this config.
# Every setting is described in docs/config.md.
name: diabetes_screen

input:
  path: lake/predictions
  date_column: screened_on          # evaluate the 28 days that end on --date
  window_days: 28

label: {column: diabetic, positive: 1}

models:
  v2:
    score: risk
    threshold: 0.1                  # flagged when risk >= 0.1
    thresholds: [0.02, 0.05, 0.15, 0.2, 0.3, 0.5]   # others to weigh
    probability: true               # also check calibration
    cost: {fn: 20, fp: 1}           # a miss is as bad as twenty false alarms
  v1:
    score: risk_v1
    threshold: {recall: 0.8}        # the highest threshold that finds 80% of diabetic pupils
  nurse: {prediction: nurse_flag}

dimensions:
  age_band: {column: age, bins: [12, 15]}

cohorts:
  - school
  - [school, class]
  - [school, sex]
  - sex
  - age_band
  - ethnicity

fairness:
  reference: {ethnicity: White}
  adjust_for: [age_band]            # do not blame a school for teaching the young

compare:
  - [v1, v2]

gates:
  - {model: v2, metric: recall, level: overall, min: 0.75}

privacy: {release: false}           # true adds a noisy report that anyone may see

report: {positive: diabetic, negative: healthy, unit: pupils}

output: {path: lake/evaluation}
