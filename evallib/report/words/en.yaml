# Every phrase of the report. {positive}, {negative} and {unit} are the user's words.
terms: {positive: positive, negative: negative, unit: cases}
page:
  kind: Fairness report
  as_of: "As of {date}"
  window: "{start} to {end}"
  overall: Overall
  model: Model
  contents: Sections
  no_scripts: The charts and the table of cohorts need JavaScript.
  made: "Made by evallib {version} from run {run}."
section:
  errors: Errors
  cohorts: Cohorts
  criteria: Fairness criteria
  models: Model comparison
  time: Over time
  run: This run
  methods: Methods
works:
  title: Does it work?
  reversed: "Its results look reversed: it does clearly worse than chance. Before reading on, check that they are for {positive} {unit}, and not for {negative} ones."
  finds: "It finds {found} of {all} {positive} {unit}, and misses {missed}."
  alarms: "It also flags {alarms} of {all} {negative} {unit}."
  ranks: "It scores one of the {positive} {unit} above one of the {negative} {unit} {auc} of the time."
  no_threshold: "The model has no threshold, so only its ranking can be judged."
  flags: "It flags {share} of {all} {unit}."
  unlabelled: "No outcome is known yet, so its errors cannot be counted."
  one_class: "These {unit} are all {negative}, so what it would miss cannot be measured."
  hidden: "These figures are hidden, because they could expose individual {unit}."
  interval: "{low} to {high}"
  overall: "Overall: {value}"
  call_negative: "Calling everyone {negative}: {value}"
  call_positive: "Calling everyone {positive}: {value}"
  no_better_negative: "On accuracy, it does no better than calling everyone {negative}, which would find no one. Judge it by its misses and false alarms."
  no_better_positive: "On accuracy, it does no better than calling everyone {positive}. Judge it by its misses and false alarms."
  no_benefit: "If a miss costs {fn} and a false alarm {fp}, it is no better than flagging everyone or no one."
  benefit: "If a miss costs {fn} and a false alarm {fp}, it beats flagging everyone or no one."
failing:
  title: Who is it failing?
  none: "No cohort is clearly worse off than its reference. That does not show that none is."
  no_cohorts: "This run has no cohorts, so it cannot tell."
  not_compared: "No cohorts were compared for this model."
  rest: "More findings: {count}"
  more: "The table of cohorts has {count} more."
  tally: "{metric} by cohort"
  baseline: "worse than with {baseline}"
  previous: "worse than on {date}"
  then: "{metric} is {value}, {versus} ({other})."
  then_unstated: "{metric} is {versus}."
finding:
  misses: "The model misses {errors} of {of} {positive} {unit}"
  false_alarms: "The model flags {errors} of {of} {negative} {unit}"
  excess: "{fact}, about {excess} more than {whose} would give."
  excess_unstated: "{fact}, more than {whose} would give."
  other: "{metric} is {value}, while {whose} is {reference}."
  other_unstated: "{metric} is {value}, clearly unlike {whose}."
  rest: the rate elsewhere
  rest_of: "the rate in the rest of {name}"
  named: "the rate for {name}"
  reference: the reference's rate
  adjusted: "{whose} at the same {strata}"
trust:
  title: Can I trust this run?
  gates_passed: "Gates passed: {passed} of {all}."
  gates_failed: "Gates not passed: {failed} of {all}."
  no_gates: No gates are set.
  rows: "{evaluated} of {read} rows were evaluated."
  coverage: "The outcome is known for {coverage} of {unit}."
  provisional: "Provisional: the outcome is known for {coverage} of {unit}, too few or too unevenly for firm verdicts."
  range: "Recall could end anywhere from {low} to {high}."
  provisional_cohorts: "Cohorts still waiting for outcomes: {count}."
  tuned: "The threshold was chosen on these same rows ({rule}), which flatters the model."
  weighted: "Counts are sums of sampling weights."
  hidden: "Cohorts hidden for privacy: {count}."
  notes: "Notes on the input, in the runs table: {count}."
errors:
  matrix: What does it get right and wrong?
  matrix_help: "Rows are what was true, and columns what the model said."
  worst_fn: "A miss is the worst error: nobody follows it up."
  worst_fp: A flag is a burden here, so a false alarm is the worst error.
  of_overall: "This section is about all {unit}."
  observed: "Really {kind}"
  flagged: Flagged
  cleared: Not flagged
  tp: Found
  fn: Missed
  fp: False alarms
  tn: Rightly cleared
  slider: Threshold
  reset: Back to the one in use
  slider_help: "A lower threshold misses fewer and raises more false alarms."
  roc: What does finding more cost?
  roc_help: "ROC curve, AUC {auc}. Nearer the top left is better; the diagonal is guessing."
  pr: How often is a flag right?
  pr_help: "Precision-recall curve, average precision {value}. The dashed line is flagging at random."
  listed: What would another threshold do?
  listed_help: Weigh the misses that a threshold saves against the false alarms that it adds.
  in_use: in use
  dropped: "Thresholds left out, as too few {unit} lie between them and another: {count}."
  calibration: Are the probabilities honest?
  calibration_help: "Points on the diagonal come true as often as promised; above it, the risk is understated. Bands with few {unit} are joined or left out."
  brier: Brier score
  log_loss: Log loss
  ece: Calibration error
  observed_over_expected: Observed ÷ expected
  net_benefit: "Net benefit {own}, against {everyone} for flagging everyone and 0 for no one."
cohorts:
  level: Level
  metric: Metric
  intervals_help: "The mark is the cohort's rate, the line its 95% interval, and the upright tick its reference. A long line means little data, not a good result."
  funnel: Is it more than chance?
  funnel_help: "Small cohorts scatter widely by chance. The curves hold 95% and 99.8% of cohorts that share the overall rate."
  heat: Where do two dimensions meet badly?
  heat_help: "Darker is worse; with no worse side, darker is higher. ▼ worse, ▲ better, ◆ differs, ? inconclusive, × undefined or hidden."
  table: Every cohort
  search: Search
  export: Download CSV
  more: Show more
  left_out: "To keep this file small, {count} of {all} cohorts are left out: in each level, those with no finding and the fewest {unit} go first. The counts of verdicts include them, and the result tables have them all."
criteria:
  title: How wide are the gaps?
  help: "Each gap is between the highest and the lowest cohort shown. Among small cohorts chance alone makes it wide, so go by the verdicts."
  criterion: Criterion
  gap: Gap, points
  ratio: Lowest ÷ highest
  worst: Worst end
  verdicts: Verdicts
  demographic_parity: Demographic parity
  equal_opportunity: Equal opportunity
  equalised_odds: Equalised odds
  predictive_parity: Predictive parity
  impact_ratio: Impact ratio (four-fifths)
compare:
  title: "Is {candidate} better than {baseline}?"
  help: "On the {unit} that both scored. Gained are those whom only {candidate} gets right, and lost those whom only {baseline} does; for the share flagged, whom only that model flags."
  difference: Difference, points
  gained: Gained
  lost: Lost
  more: "Further differences, in the result tables: {count}."
change:
  title: What changed since the last run?
  help: "A shift in volume or prevalence points to a changed population. Scores that move while those hold still point to a changed model or measurement; their shift is a share of their earlier spread."
  before: Before
  now: Now
  since: Since
  volume: Volume
  prevalence: Prevalence shift, points
  scores: Score shift
  threshold: "The threshold moved from {before} to {now}."
  trend: How has it moved?
  trend_help: "Overall, and the cohorts with the gravest findings. Cohorts are drawn only for windows that do not overlap, and not where they were hidden."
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
  demand: "{metric} ({level}): {demands}"
  min: "at least {limit}"
  max: "at most {limit}"
  reference: "never {verdicts} against the reference"
  baseline: "never {verdicts} against the baseline"
  previous: "never {verdicts} against the earlier run"
  passed: Passed
  failed: Failed
  not_evaluated: Not evaluated
  among: "Among them: {names}."
methods:
  verdicts: Verdicts
  tests: Tests
  compared: "Each cohort is compared with the rest of its parent, unless another reference is named. Rates have Wilson 95% intervals. Gaps are tested with Fisher's exact test, and corrected for the number of cohorts by Benjamini-Hochberg at {alpha}. Models are compared by McNemar's and DeLong's paired tests."
  adjusted: "Adjusted comparisons give the reference the cohort's own mix of {strata}. The unadjusted comparison stands beside them."
  limits: "A verdict describes these rows. It does not say why a gap exists, and no verdict makes a model acceptable."
  worse: The gap is more than chance, and large enough to matter. The same holds for better.
  differs: The same, for a rate with no better side.
  ok: The data rule out being worse by enough to matter.
  inconclusive: Too little data to tell. There may be a problem.
  undefined: The rate cannot be worked out here.
  privacy: Privacy
  hiding: "This file leaves out the figures of every cohort of fewer than {least} {unit}, or whose members are all {positive}, and of enough others that subtraction does not bring them back. It does not say which is which. This protects one run: two reports whose windows overlap can differ by a few people."
  cells: "It also hides every cohort with a cell of 1 to {most}."
  owner: "It holds only the overall figures and those of {owner}."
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
meaning:
  recall: "of {positive} {unit} found"
  precision: of flags are right
  accuracy: of all calls are right
  auc: 0.5 is guessing
question:
  recall: "Of {positive} {unit}, what share does it find?"
  fnr: "Of {positive} {unit}, what share does it miss?"
  fpr: "Of {negative} {unit}, what share does it flag?"
  specificity: "Of {negative} {unit}, what share does it clear?"
  precision: "Of flagged {unit}, what share is really {positive}?"
  npv: "Of cleared {unit}, what share is really {negative}?"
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
  hidden: hidden
  reference: reference
  unjudged: not compared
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
