# The school screen with three grades. `make demo-grades` invents the data and runs this config.
name: diabetes_grades

input: {path: lake/grades, date_column: screened_on, window_days: 28}

label: {column: outcome, classes: [healthy, prediabetic, diabetic]}

models:
  v2:
    scores: {healthy: p_healthy, prediabetic: p_prediabetic, diabetic: p_diabetic}
    probability: true
  nurse: {prediction: nurse_grade}

dimensions:
  age_band: {column: age, bins: [12, 15]}

cohorts: [school, [school, sex], sex, age_band, ethnicity]

fairness:
  adjust_for: [age_band]

compare:
  - [nurse, v2]

gates:
  - {model: v2, metric: f1_macro, min: 0.75}
  - {model: v2, metric: recall, label_class: diabetic, min: 0.7}

report: {unit: pupils}

output: {path: lake/grades_evaluation}
