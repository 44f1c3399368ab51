name: screen
input: {path: predictions.parquet, date_column: day}
label: y
models:
  new: {score: s, threshold: 0.4, thresholds: [0.2, 0.6], probability: true, cost: {fn: 5, fp: 1}}
  old: {score: s_old, threshold: {recall: 0.7}}
cohorts: [school, status]
fairness:
  metrics: [recall, fpr, selection_rate, auc]
  reference: {status: day pupil}
  adjust_for: [status]
compare: [[old, new]]
gates:
  - {metric: recall, level: school, verdict: worse, model: new}
report: {positive: diabetic, negative: healthy, unit: pupils}
output: {path: output}
