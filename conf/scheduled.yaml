# A daily job on catalog tables, with diagnoses that arrive weeks after the screen.
# Put in your own names, then:  spark-submit jobs/evaluate.py conf/scheduled.yaml --date 2026-03-29
name: diabetes_screen

input:
  table: screening.predictions
  where: "district <> 'pilot'"      # Spark SQL
  date_column: screened_at
  timezone: Europe/London
  window_days: 28
  lag_days: 14                      # end the window early, so that most labels have arrived
  entity: pupil_id                  # a pupil screened three times is still one pupil
  repeats: latest

label:
  table: clinic.diagnoses
  join_on: pupil_id
  column: diagnosis
  positive: diabetic
  missing: [pending]

models:
  v2: {score: probability, threshold: 0.1}    # a Spark ML vector works as it is

dimensions:
  age_band: {column: age, bins: [12, 15]}

cohorts: [school, [school, class], ethnicity, [ethnicity, sex]]

fairness:
  flag_is: benefit                  # a flag brings a blood test
  adjust_for: [age_band]

gates:
  - {metric: recall, min: 0.75}
  - {metric: recall, level: ethnicity, verdict: worse}
  - {metric: recall, level: school, verdict: worse, against: history, if_unknown: warn}

privacy:
  release: true                     # a noisy report for the schools, once in each 28 days
  levels: [school, ethnicity]
  min_cell: 11                      # the usual rule for health data

output: {database: screening_evaluation}
