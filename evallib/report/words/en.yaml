# Every phrase of the report. {positive}, {negative} and {unit} are the user's words.
terms:
  positive: positive
  negative: negative
  unit: records
  not: "non-{name}"
page:
  kind: Fairness report
  as_of: "As of {date}"
  window: "{start} to {end}"
  overall: Overall
  model: Model
  contents: Sections
  no_scripts: The charts and the table of cohorts need JavaScript.
  made: "Made by evallib from run {run}."
  confidential: Confidential
  exact: "These figures are exact, and can reveal single {unit}. Show them only to those who may read the input."
  noise: "To protect each person, random noise was added to the counts: 19 in 20 are off by no more than {most}, and a total of several by somewhat more."
section:
  errors: Errors
  cohorts: Cohorts
  criteria: Fairness criteria
  models: Model comparison
  time: Over time
  run: This run
  methods: Methods
  classes: "Classes"
works:
  title: Does it work?
  reversed: "Its results look reversed: it does clearly worse than chance. Before reading on, check that they are for {positive} {unit}, and not for {negative} ones."
  finds: "It finds {found} of {all} {positive} {unit}, and misses {missed}."
  alarms: "It also flags {alarms} of {all} {negative} {unit}."
  ranks: "It scores one of the {positive} {unit} above one of the {negative} {unit} {auc} of the time."
  no_threshold: The model has no threshold, so only its ranking can be judged.
  flags: "It flags {share} of {all} {unit}."
  unlabelled: No outcome is known, so this page is about who is flagged, and not about errors.
  one_class: "These {unit} are all {negative}, so what it would miss cannot be measured."
  interval: "{low} to {high}"
  overall: "Overall: {value}"
  call_negative: "Calling everyone {negative}: {value}"
  call_positive: "Calling everyone {positive}: {value}"
  no_better_negative: "On accuracy, it does no better than calling everyone {negative}, which would find no one. Judge it by its misses and false alarms."
  no_better_positive: "On accuracy, it does no better than calling everyone {positive}. Judge it by its misses and false alarms."
  no_benefit: "If a miss costs {fn} and a false alarm {fp}, it is no better than flagging everyone or no one."
  benefit: "If a miss costs {fn} and a false alarm {fp}, it beats flagging everyone or no one."
  summed: "Added up over its {count} cohorts by {level}."
failing:
  drifted: "worse since {date} than before"
  title: Who is it failing?
  none: No cohort is clearly worse off than its reference. That does not show that none is.
  no_cohorts: This run has no cohorts, so it cannot tell.
  not_compared: No cohorts were compared for this model.
  rest: "More findings: {count}"
  more: "The table of cohorts has {count} more."
  tally: "{metric} by cohort"
  baseline: "worse than with {baseline}"
  previous: "worse than on {date}"
  then: "{metric} is {value}, {versus} ({other})."
  explained: "Findings in the table of cohorts that these account for: {count}."
finding:
  misses: "The model misses {errors} of {of} {positive} {unit}"
  false_alarms: "The model flags {errors} of {of} {negative} {unit}"
  excess: "{fact}, about {excess} more than {whose} would give."
  other: "{metric} is {value}, while {whose} is {reference}."
  rest: the rate elsewhere
  rest_of: "the rate in the rest of {name}"
  named: "the rate for {name}"
  adjusted: "{whose} at the same {strata}"
  spot: "{fact}, about {excess} too many."
  cause: " The weak spot {cause} accounts for this."
  mostly: "{fact}, mostly calling them {other}"
trust:
  vanished: "Cohorts that earlier runs had, and that have vanished: {count}, such as {names}."
  title: Can I trust this run?
  gates_passed: "Gates passed: {passed} of {all}."
  gates_failed: "Gates not passed: {failed} of {all}."
  no_gates: No gate is set for this model.
  rows: "{evaluated} of {read} rows were evaluated."
  coverage: "The outcome is known for {coverage} of {unit}."
  provisional: "Provisional: outcomes are known for too few {unit}, or too unevenly, for firm verdicts."
  range: "Recall could end anywhere from {low} to {high}."
  provisional_cohorts: "Cohorts whose outcomes are provisional: {count}."
  tuned: "The threshold was chosen on these same rows ({rule}), which flatters the model."
  weighted: Counts are sums of sampling weights.
  notes: "Notes on the input, in the runs table: {count}."
  no_own_gates: No gate is set for these cohorts.
  untested: "Provisional: it looks as if only flagged {unit} were checked, and the rest were recorded as {negative}. Misses would then not show."
  audit: "This is a selection audit: no outcomes are needed for it."
  noisy: The intervals and verdicts allow for the noise.
  unadjusted: "These comparisons take no account of {strata}, which may explain a gap. The model's team has figures that do."
  small: The smallest cohorts are left out.
errors:
  matrix: What does it get right and wrong?
  matrix_help: Rows are what was true, and columns what the model said.
  worst_fn: A flag is a benefit here, so a miss is the worst error.
  worst_fp: A flag is a burden here, so a false alarm is the worst error.
  observed: "Really {kind}"
  flagged: Flagged
  cleared: Not flagged
  tp: Found
  fn: Missed
  fp: False alarms
  tn: Rightly not flagged
  reset: Back to the one in use
  slider_help: A lower threshold misses fewer and raises more false alarms.
  roc: What does finding more cost?
  roc_help: ROC curve. Nearer the top left is better; the diagonal is guessing.
  pr: How often is a flag right?
  pr_help: Precision-recall curve. The dashed line is flagging at random.
  listed: What would another threshold do?
  listed_help: Weigh the misses that a threshold saves against the false alarms that it adds.
  calibration: Are the probabilities honest?
  calibration_help: Points on the diagonal come true as often as promised; above it, the probability is understated.
  choose: Show for
  decided: "none: as the model decided"
cohorts:
  level: Level
  metric: Metric
  intervals_help: The mark is the cohort's rate, the line its 95% interval, and the upright tick its reference. A long line means little data, not a good result.
  funnel: Is it more than chance?
  funnel_help: Small cohorts scatter widely by chance. The curves hold 95% and 99.8% of cohorts that share the overall rate.
  heat: Where do two dimensions meet badly?
  heat_help: Darker is worse; with no worse side, darker is higher. ▼ worse, ▽ on watch, ▲ better, ◆ differs, ? inconclusive, × undefined.
  table: Every cohort
  search: Search
  export: Download CSV
  more: Show more
  left_out: "To keep this file small, {count} of {all} cohorts are left out: in each level, those with no finding and the fewest {unit} go first. The counts of verdicts include them, and the result tables have them all."
criteria:
  title: How wide are the gaps?
  help: Each gap is between the highest and the lowest cohort. Among small cohorts chance alone makes it wide, so go by the verdicts. The table of cohorts has each one's impact ratio, under Share flagged.
  criterion: Criterion
  gap: Gap, points
  ratio: Lowest ÷ highest
  worst: Worst end
  verdicts: Verdicts
  below: "Cohorts under four fifths: {count}"
compare:
  title: "Is {candidate} better than {baseline}?"
  help: "On the {unit} that both scored. Gained are those whom only {candidate} gets right, and lost those whom only {baseline} does; for the share flagged, whom only that model flags."
  difference: Difference, points
  gained: Gained
  lost: Lost
  more: "Further differences, most of them echoes of these, in the result tables: {count}."
change:
  undefined: "Not compared: {reason}."
  title: What changed since the last run?
  help: "A shift in volume or in the share that is {positive} points to a changed population. Scores that move while those hold still point to a changed model or measurement; their shift is a share of their earlier spread."
  before: Before
  now: Now
  since: Since
  volume: Volume
  prevalence: "Shift in share {positive}, points"
  scores: Score shift
  threshold: "The threshold moved from {before} to {now}."
  trend: How has it moved?
  trend_help: Overall, and the cohorts with the gravest findings.
drift:
  title: Has it drifted?
  since: Since about
  help: "The latest runs together, against those before them. It shows a slide that is too slow to see from one run to the next."
run:
  gates: Gates
  rows: Rows
  read: Read
  evaluated: Evaluated
  excluded: "Excluded: {reason}"
  missing_date: no date
  repeat: repeat of a person
  missing_weight: no weight
  missing_label: no outcome
  missing_score: no score
  coverage: Known outcomes
  all: "All scored {unit}"
  coverage_help: "Where flagged {unit} get their outcomes sooner than the rest, recall reads too high."
gate:
  history: "never {verdicts} against its own past"
  demand: "{metric} ({level}): {demands}"
  min: "at least {limit}"
  max: "at most {limit}"
  reference: "never {verdicts} against the reference"
  baseline: "never {verdicts} against the baseline"
  previous: "never {verdicts} against the earlier run"
  passed: Passed
  failed: Failed
  not_evaluated: Not evaluated
  failed_elsewhere: Failed for others, but not here
  failed_somewhere: Failed for some cohorts, perhaps here
  failing: "Failed by: {names}."
  unproven: "Doubtful, but not beyond chance: {names}."
  lost: A cohort has vanished, or has lost most of its scores.
  unknown: The figure is undefined or provisional, or there is nothing to compare it with.
  fixed: This proves nothing, since the threshold was chosen to give this figure.
methods:
  verdicts: Verdicts
  tests: Tests
  compared: "Each cohort is compared with the rest of its parent, unless another reference is named. Rates have Wilson 95% intervals, and gaps are tested with Fisher's test. The tests are corrected together, so that if nothing is wrong, the chance of any finding is at most {alpha}."
  adjusted: "Adjusted comparisons give the reference the cohort's own mix of {strata}. The unadjusted comparison stands beside them."
  limits: A verdict describes these rows. It does not say why a gap exists, and no verdict makes a model acceptable.
  worse: The gap is more than chance, and large enough to matter. The same holds for better.
  differs: The same, for a rate with no better side.
  ok: The data rule out being worse by enough to matter.
  inconclusive: Too little data to tell. There may be a problem.
  undefined: The rate cannot be worked out here.
  privacy: Privacy
  owner: "It holds only the overall figures and those of {owner}."
  spots: Weak spots are the few slices that account for the excess errors. Models are compared by McNemar's and DeLong's paired tests.
  noisy: Every figure comes from the four noisy counts of each cohort, so parts need not add up to their whole.
  watch: The gap stands out in its own level, but chance could give one like it somewhere in the run.
  internal: Nothing is hidden or blurred. For a wider audience, make a release.
  released: "Each count has discrete Gaussian noise of standard deviation {sd}. For any one person's outcome, that is differential privacy with epsilon {epsilon} and delta {delta}, counting every release of these days."
metric:
  recall: Recall
  fnr: Miss rate
  fpr: False alarm rate
  specificity: Specificity
  precision: Precision
  npv: Negative predictive value
  accuracy: Accuracy
  selection_rate: Share flagged
  selection_rate_scored: Share flagged
  auc: AUC
  prevalence: "Share {positive}"
  baseline_accuracy: Accuracy of one answer for all
  balanced_accuracy: Balanced accuracy
  f1: F1
  mcc: Matthews correlation
  auc_se: Standard error of AUC
  average_precision: Average precision
  brier: Brier score
  log_loss: Log loss
  ece: Calibration error
  observed_over_expected: Observed ÷ expected
  demographic_parity: Demographic parity
  equal_opportunity: Equal opportunity
  equalised_odds: Equalised odds
  predictive_parity: Predictive parity
  impact_ratio: Impact ratio
  tp: Found
  fp: False alarms
  fn: Missed
  tn: Rightly not flagged
  n: Rows evaluated
  n_scored: Rows scored
  n_excluded: Rows excluded
  n_positive: "Really {positive}"
  auc_error_bound: Error bound of AUC
  average_precision_error_bound: Error bound of average precision
  net_benefit: Net benefit
  net_benefit_flag_all: Net benefit of flagging all
  recall_min: Least possible recall
  recall_max: Greatest possible recall
  label_coverage: Known outcomes
  label_coverage_flagged: Known outcomes among the flagged
  label_coverage_unflagged: Known outcomes among the unflagged
  threshold: Threshold
  score_shift: Score shift
  prevalence_shift: "Shift in share {positive}"
  volume_ratio: Volume
  kappa: "Cohen's kappa"
  recall_macro: "Mean recall"
  precision_macro: "Mean precision"
  f1_macro: "Mean F1"
  auc_macro: "Mean AUC"
  recall_weighted: "Weighted recall"
  precision_weighted: "Weighted precision"
  f1_weighted: "Weighted F1"
  auc_weighted: "Weighted AUC"
meaning:
  recall: "of {positive} {unit} found"
  precision: of flags are right
  accuracy: of all calls are right
  auc: 0.5 is guessing
  recall_macro: "of a typical class found"
  f1_macro: "each class counts alike"
question:
  recall: "Of {positive} {unit}, what share does it find?"
  fnr: "Of {positive} {unit}, what share does it miss?"
  fpr: "Of {negative} {unit}, what share does it flag?"
  specificity: "Of {negative} {unit}, what share does it leave unflagged?"
  precision: "Of flagged {unit}, what share is really {positive}?"
  npv: "Of unflagged {unit}, what share is really {negative}?"
  accuracy: What share does it get right?
  selection_rate: "What share of {unit} does it flag?"
  auc: "How often do {positive} {unit} outscore {negative} ones?"
state:
  worse: worse
  better: better
  differs: differs
  ok: ok
  inconclusive: inconclusive
  undefined: undefined
  reference: reference
  unjudged: not compared
  watch: on watch
chart:
  reference: reference
  in_use: in use
  chosen: on the slider
  title: "{question} By {level}"
  promised: Promised
  observed: Observed
  base: "Number of {unit} behind the rate"
  some: "These are the {shown} of {all} cohorts that most need a look. The table has the others."
  nothing: No cohort here has this rate.
table:
  cohort: Cohort
  n: Number
  positives: "Really {positive}"
  misses: Missed
  reference: Reference
  adjusted: "Reference, same {strata}"
  excess: Excess
  verdict: Verdict
  raw: Unadjusted reference
  open: "Open {name} by {dimension}"
  within: "Within {name}"
  back: Back
  count: "{shown} of {all} cohorts"
  provisional: provisional
  range: "recall {low} to {high}"
  rows: Rows sampled
  cause: "weak spot: {cause}"
next:
  title: What should I do next?
  outcomes: "Get the missing outcomes in, above all for {unit} that were not flagged. Until then, misses are undercounted."
  misses: "Do not take a missing flag as the last word for: {names}. Give those {unit} a second look."
  false_alarms: "Confirm a flag before acting on it for: {names}."
  other: "Find out whether real differences, or the model, are behind the gap for: {names}."
  cause: Ask the model's team to look for the cause, starting with how the data are measured and recorded there.
  usual: "Nothing here calls for special action. The model still misses some {positive} {unit}, so keep your usual checks."
  watch: Look again next time at the cohorts that are on watch.
  unsure: "Do not rank or judge the inconclusive cohorts by their rates: they are too small to tell."
  and: "; "
  more: "{names}; and others"
  classes: "Give the model's answers a second look for: {names}."
value:
  missing: "(missing)"
  under: "under {high}"
  between: "{low} to under {high}"
  over: "{low} and over"
  and: " and "
  is_missing: " is missing"
rule:
  recall: "to reach a recall of {target}"
  precision: "to reach a precision of {target}"
  fpr: "to keep the false alarm rate to {target}"
  top: "to flag the top {target}"
  f1: for the best F1
  youden: for the best recall less false alarm rate
  cost: for the lowest cost

classes:
  class: "Class"
  all: "All classes"
  of: "{what} ({name})"
  right: "It gives the right class for {right} of {all} {unit}."
  hardest: "It does worst on {positive} {unit}, of which it finds {found} of {all}."
  unlabelled: "No outcome is known, so this page is about which classes the model gives, and not about errors."
  baseline: "Always the commonest class: {value}"
  no_better: "On accuracy, it does no better than always answering the commonest class. Judge it class by class."
  reversed: "For some class it does clearly worse than chance. Before reading on, check that each score is for the class that it is taken for."
  untested: "Provisional: it looks as if {unit} given the usual class were recorded as that without a check. Misses would then not show."
  matrix: "Which classes does it mix up?"
  corner: "Really ↓ Called →"
  matrix_help: "Rows are what was true, and columns what the model said. Each share is of its row. The diagonal is right."
  no_matrix: "To keep this file small, this cohort's matrix is only in the table cohort_confusion."
  each: "How does each class fare?"
  each_help: "The verdict is against the cohort's reference. Open a class for its curves and all its cohorts."
  called: "Share given this class"
  mostly: "mostly called {other}"
