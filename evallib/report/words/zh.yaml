# Every phrase of the report. {positive}, {negative} and {unit} are the user's words.
terms: {positive: 阳性, negative: 阴性, unit: 样本}
page:
  kind: 公平性报告
  as_of: "截至 {date}"
  window: "{start} 至 {end}"
  overall: 总体
  model: 模型
  contents: 目录
  no_scripts: 图表和分组表格需要启用 JavaScript。
  made: "由 evallib {version} 生成，运行编号 {run}。"
section:
  errors: 错误
  cohorts: 分组
  criteria: 公平性准则
  models: 模型对比
  time: 历次变化
  run: 本次运行
  methods: 方法
works:
  title: 它管用吗？
  reversed: "结果似乎颠倒了：它明显不如随机猜测。请先确认其输出针对的是{positive}{unit}，而不是{negative}{unit}。"
  finds: "{all} 例{positive}{unit}中，检出 {found} 例，漏检 {missed} 例。"
  alarms: "{all} 例{negative}{unit}中，另有 {alarms} 例被误报。"
  ranks: "{positive}{unit}的得分高于{negative}{unit}的概率为 {auc}。"
  no_threshold: 该模型没有阈值，只能评价其排序能力。
  flags: "{all} 例{unit}中，有 {share} 被标记。"
  unlabelled: 真实结果尚未获知，无法统计错误。
  one_class: "这些{unit}全部为{negative}，无法衡量漏检。"
  hidden: "这些数字可能暴露个别{unit}，已隐藏。"
  interval: "{low} 至 {high}"
  overall: "总体：{value}"
  call_negative: "全部判为{negative}：{value}"
  call_positive: "全部判为{positive}：{value}"
  no_better_negative: "论准确率，它并不优于全部判为{negative}，而那样做一例也检不出。请以漏检和误报来评价它。"
  no_better_positive: "论准确率，它并不优于全部判为{positive}。请以漏检和误报来评价它。"
  no_benefit: "若一次漏检的代价为 {fn}、一次误报为 {fp}，它并不优于全部标记或全不标记。"
  benefit: "若一次漏检的代价为 {fn}、一次误报为 {fp}，它优于全部标记和全不标记。"
failing:
  title: 它对谁失灵？
  none: 没有哪个分组明显差于参照，但这并不能证明差距不存在。
  no_cohorts: 本次运行没有设置分组，无法判断。
  not_compared: 该模型没有进行分组比较。
  rest: "更多发现：{count} 项"
  more: "分组表格中还有 {count} 项。"
  tally: "各分组的{metric}"
  baseline: "差于 {baseline}"
  previous: "差于 {date} 的结果"
  then: "{metric}为 {value}，{versus}（{other}）。"
  then_unstated: "{metric}{versus}。"
finding:
  misses: "{of} 例{positive}{unit}中漏检 {errors} 例"
  false_alarms: "{of} 例{negative}{unit}中误报 {errors} 例"
  excess: "{fact}，比按{whose}推算的多约 {excess} 例。"
  excess_unstated: "{fact}，多于按{whose}推算的数量。"
  other: "{metric}为 {value}，而{whose}为 {reference}。"
  other_unstated: "{metric}为 {value}，明显不同于{whose}。"
  rest: 其余分组的比率
  rest_of: " {name} 其余部分的比率"
  named: " {name} 的比率"
  reference: 参照组的比率
  adjusted: "{whose}（{strata} 相同）"
trust:
  title: 这次结果可信吗？
  gates_passed: "{all} 项门禁中 {passed} 项通过。"
  gates_failed: "{all} 项门禁中 {failed} 项未通过。"
  no_gates: 未设置门禁。
  rows: "读取 {read} 行，评估 {evaluated} 行。"
  coverage: "{coverage} 的{unit}已有真实结果。"
  provisional: "暂定：{coverage} 的{unit}已有真实结果，过少或分布不均，不足以下定论。"
  range: "召回率最终可能在 {low} 至 {high} 之间。"
  provisional_cohorts: "{count} 个分组仍在等待真实结果。"
  tuned: "阈值是在同一批数据上选定的（{rule}），会高估模型的表现。"
  weighted: 各项计数为抽样权重之和。
  hidden: "{count} 个分组因隐私而隐藏。"
  notes: "runs 表中有 {count} 条关于输入的提示。"
errors:
  matrix: 它哪里对，哪里错？
  matrix_help: 行是真实情况，列是模型的判断。
  worst_fn: 漏检是最严重的错误：不会有人再去跟进。
  worst_fp: 此处被标记是一种负担，因此误报是最严重的错误。
  of_overall: "本节针对全部{unit}。"
  observed: "实为{kind}"
  flagged: 已标记
  cleared: 未标记
  tp: 检出
  fn: 漏检
  fp: 误报
  tn: 正确排除
  slider: 阈值
  reset: 回到现用阈值
  slider_help: 阈值越低，漏检越少，误报越多。
  roc: 每多检出一例，要付出多少误报？
  roc_help: "ROC 曲线，AUC 为 {auc}。越靠近左上角越好；对角线相当于随机猜测。"
  pr: 标记有多大把握是对的？
  pr_help: "精确率-召回率曲线，平均精确率为 {value}。虚线相当于随机标记。"
  listed: 换一个阈值会怎样？
  listed_help: 请权衡每个阈值减少的漏检与增加的误报。
  in_use: 现用
  dropped: "{count} 个阈值与相邻阈值之间的{unit}过少，未予列出。"
  calibration: 概率可信吗？
  calibration_help: "点落在对角线上，说明实际发生率与预测相符；在其上方，说明风险被低估。{unit}过少的区间已合并或略去。"
  brier: Brier 分数
  log_loss: 对数损失
  ece: 校准误差
  observed_over_expected: 实际 ÷ 预期
  net_benefit: "净收益为 {own}；全部标记为 {everyone}，全不标记为 0。"
cohorts:
  level: 层级
  metric: 指标
  intervals_help: 标记是该分组的比率，横线是其 95% 区间，竖线是参照值。横线长只说明数据少，不说明结果好。
  funnel: 是否超出偶然？
  funnel_help: 小分组仅凭偶然就会大幅波动。比率与总体相同的分组，有 95% 和 99.8% 分别落在两对曲线之内。
  heat: 两个维度在哪里叠加出问题？
  heat_help: 颜色越深越差；指标无好坏之分时，越深越高。▼ 更差，▲ 更好，◆ 有差异，? 尚无定论，× 无法计算或已隐藏。
  table: 全部分组
  search: 搜索
  export: 下载 CSV
  more: 显示更多
  left_out: "为控制文件大小，{all} 个分组中有 {count} 个未列出：每个层级先略去没有发现且{unit}最少的分组。判定的计数包含它们，结果表中有全部分组。"
criteria:
  title: 差距有多大？
  help: 差距指所示分组中最高者与最低者之差。分组较小时，仅凭偶然差距也会很大，请以判定为准。
  criterion: 准则
  gap: 差距（百分点）
  ratio: 最低 ÷ 最高
  worst: 最不利的分组
  verdicts: 判定
  demographic_parity: 人口均等
  equal_opportunity: 机会均等
  equalised_odds: 几率均等
  predictive_parity: 预测均等
  impact_ratio: 影响比（五分之四法则）
compare:
  title: "{candidate} 比 {baseline} 更好吗？"
  help: "基于两个模型都打过分的{unit}。“新增”指只有 {candidate} 判对的，“失去”指只有 {baseline} 判对的；对标记比例而言，指只有该模型标记的。"
  difference: 差值（百分点）
  gained: 新增
  lost: 失去
  more: "结果表中还有 {count} 项差异。"
change:
  title: 与上次相比有什么变化？
  help: 数量或阳性率变动，说明人群变了。两者稳定而得分变动，说明模型或测量方式变了；得分变动以此前的得分跨度为单位。
  before: 之前
  now: 现在
  since: 对比日期
  volume: 数量
  prevalence: 阳性率变动（百分点）
  scores: 得分变动
  threshold: "阈值由 {before} 变为 {now}。"
  trend: 走势如何？
  trend_help: 图中为总体及问题最严重的分组。分组只取互不重叠的时间窗，被隐藏的日期不画出。
run:
  gates: 门禁
  rows: 数据行
  read: 读取
  evaluated: 评估
  excluded: "排除：{reason}"
  missing_date: 缺少日期
  repeat: 同一人的重复记录
  missing_weight: 缺少权重
  missing_label: 缺少真实结果
  missing_score: 缺少得分
  coverage: 已知真实结果的比例
  all: "全部已打分的{unit}"
  coverage_help: "若被标记的{unit}更早得到真实结果，召回率会偏高。"
gate:
  demand: "{metric}（{level}）：{demands}"
  min: "不低于 {limit}"
  max: "不高于 {limit}"
  reference: "与参照相比不得为“{verdicts}”"
  baseline: "与基线模型相比不得为“{verdicts}”"
  previous: "与上次运行相比不得为“{verdicts}”"
  passed: 通过
  failed: 未通过
  not_evaluated: 无法评估
  among: "其中包括：{names}。"
methods:
  verdicts: 判定
  tests: 检验
  compared: "除非另行指定参照，每个分组都与其上级分组的其余部分比较。比率附 Wilson 95% 区间。差距用 Fisher 精确检验，并按分组数量以 Benjamini-Hochberg 法校正，水平为 {alpha}。模型之间用 McNemar 和 DeLong 配对检验。"
  adjusted: "调整后的比较按该分组自身的 {strata} 构成对参照加权，未调整的比较列在旁边。"
  limits: 判定只描述这批数据，不解释差距的成因，任何判定都不代表模型可以接受。
  worse: 差距超出偶然，且大到值得关注。“更好”同理。
  differs: 同上，用于无好坏之分的比率。
  ok: 数据足以排除值得关注的劣势。
  inconclusive: 数据太少，无法判断，仍可能存在问题。
  undefined: 此处无法算出该比率。
  privacy: 隐私
  hiding: "本文件不含少于 {least} 例{unit}或成员全部为{positive}的分组的数字，并另外隐去足够多的分组，使其无法通过相减还原，也不说明各自属于哪种情况。这只保护单次运行：时间窗重叠的两份报告可能只相差几个人。"
  cells: "任一格为 1 至 {most} 的分组也已隐藏。"
  owner: "本文件只含总体和 {owner} 的数字。"
metric:
  recall: 召回率
  fnr: 漏检率
  fpr: 误报率
  specificity: 特异度
  precision: 精确率
  npv: 阴性预测值
  accuracy: 准确率
  selection_rate: 标记比例
  selection_rate_scored: 标记比例
  auc: AUC
meaning:
  recall: "的{positive}{unit}被检出"
  precision: 的标记是对的
  accuracy: 的判断是对的
  auc: 0.5 相当于随机猜测
question:
  recall: "{positive}{unit}中，它检出了多少？"
  fnr: "{positive}{unit}中，它漏检了多少？"
  fpr: "{negative}{unit}中，它误报了多少？"
  specificity: "{negative}{unit}中，它排除了多少？"
  precision: "被标记的{unit}中，多少确为{positive}？"
  npv: "未被标记的{unit}中，多少确为{negative}？"
  accuracy: 它判对了多少？
  selection_rate: "它标记了多少{unit}？"
  auc: "{positive}{unit}的得分多常高于{negative}{unit}？"
state:
  worse: 更差
  better: 更好
  differs: 有差异
  ok: 无明显劣势
  inconclusive: 尚无定论
  undefined: 无法计算
  hidden: 已隐藏
  reference: 参照
  unjudged: 未比较
chart:
  reference: 参照
  in_use: 现用
  chosen: 滑块
  title: "{question}按 {level}"
  promised: 预测概率
  observed: 实际发生率
  base: "比率所依据的{unit}数"
  some: "{all} 个分组中最需关注的 {shown} 个，其余见表格。"
  nothing: 此处没有分组具备该比率。
table:
  cohort: 分组
  n: 数量
  positives: "实为{positive}"
  misses: 漏检
  reference: 参照
  adjusted: "参照（{strata} 相同）"
  excess: 超出
  verdict: 判定
  raw: 未调整的参照
  open: "按 {dimension} 展开 {name}"
  within: "{name} 之内"
  back: 返回
  count: "共 {all} 个分组，显示 {shown} 个"
  provisional: 暂定
  range: "召回率 {low} 至 {high}"
# The tables give reasons in English, which is what a reason that is not listed here stays in.
reason:
  the cohort has no positives: 该分组没有阳性
  the cohort has no negatives: 该分组没有阴性
  the cohort lacks positives or negatives: 该分组缺少阳性或阴性
  the cohort has no evaluated rows: 该分组没有可评估的行
  the cohort has no scored rows: 该分组没有已打分的行
  no row was flagged: 没有任何行被标记
  every row was flagged: 所有行都被标记
  the reference cannot have this metric: 参照组无法计算该指标
  the reference has no rows: 参照组没有数据
  the reference shares no stratum with the cohort: 参照组与该分组没有共同的分层
  the cohort's parent has no rows with the reference value: 上级分组中没有参照值
  "provisional: too many labels are still missing": 暂定：缺少的真实结果过多
  fewer than 10 positives or negatives: 阳性或阴性少于 10 例
  too little data to tell: 数据太少
