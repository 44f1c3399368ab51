# Every phrase of the report. {positive}, {negative} and {unit} are the user's words.
terms:
  positive: 正类
  negative: 负类
  unit: 记录
  not: "非{name}"
page:
  kind: 公平性报告
  as_of: "截至 {date}"
  window: "{start} 至 {end}"
  overall: 总体
  model: 模型
  contents: 目录
  no_scripts: 图表和分组表格需要启用 JavaScript。
  made: "由 evallib 生成，运行编号 {run}。"
  confidential: 机密
  exact: "本页为精确数字，可能暴露个别{unit}。仅限有权查看原始数据的人阅读。"
  noise: "为保护个人，各项计数已加入随机噪声：二十个中约有十九个的偏差不超过 {most}，几项之和的偏差略大。"
section:
  errors: 错误
  cohorts: 分组
  criteria: 公平性准则
  models: 模型对比
  time: 历次变化
  run: 本次运行
  methods: 方法
  classes: "各类别"
works:
  title: 它管用吗？
  reversed: "结果似乎颠倒了：它明显不如随机猜测。请先确认其输出针对的是{positive}{unit}，而不是{negative}{unit}。"
  finds: "{all} 个{positive}{unit}中，找出 {found} 个，漏判 {missed} 个。"
  alarms: "{all} 个{negative}{unit}中，另有 {alarms} 个被误报。"
  ranks: "{positive}{unit}的得分高于{negative}{unit}的概率为 {auc}。"
  no_threshold: 该模型没有阈值，只能评价其排序能力。
  flags: "{all} 个{unit}中，有 {share} 被标记。"
  unlabelled: 真实结果未知，因此本页只说明谁被标记，不涉及错误。
  one_class: "这些{unit}全部为{negative}，无法衡量漏判。"
  interval: "{low} 至 {high}"
  overall: "总体：{value}"
  call_negative: "全部判为{negative}：{value}"
  call_positive: "全部判为{positive}：{value}"
  no_better_negative: "论准确率，它并不优于全部判为{negative}，而那样做一个也找不出。请以漏判和误报来评价它。"
  no_better_positive: "论准确率，它并不优于全部判为{positive}。请以漏判和误报来评价它。"
  no_benefit: "若一次漏判的代价为 {fn}、一次误报为 {fp}，它并不优于全部标记或全不标记。"
  benefit: "若一次漏判的代价为 {fn}、一次误报为 {fp}，它优于全部标记和全不标记。"
  summed: "由其按 {level} 划分的 {count} 个分组相加而得。"
failing:
  drifted: "自 {date} 起差于以往"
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
  explained: "分组表格中有 {count} 项发现可由以上各项解释。"
finding:
  misses: "{of} 个{positive}{unit}中漏判 {errors} 个"
  false_alarms: "{of} 个{negative}{unit}中误报 {errors} 个"
  excess: "{fact}，比按{whose}推算的多约 {excess} 个。"
  other: "{metric}为 {value}，而{whose}为 {reference}。"
  rest: 其余分组的比率
  rest_of: " {name} 其余部分的比率"
  named: " {name} 的比率"
  adjusted: "{whose}（{strata} 相同）"
  spot: "{fact}，约多出 {excess} 个。"
  cause: "薄弱点“{cause}”可以解释这一差距。"
  mostly: "{fact}，多数被判为{other}"
trust:
  vanished: "有 {count} 个此前存在的分组消失了，例如 {names}。"
  title: 这次结果可信吗？
  gates_passed: "{all} 项验收标准中 {passed} 项通过。"
  gates_failed: "{all} 项验收标准中 {failed} 项未通过。"
  no_gates: 该模型未设置验收标准。
  rows: "读取 {read} 行，评估 {evaluated} 行。"
  coverage: "{coverage} 的{unit}已有真实结果。"
  provisional: "暂定：已有真实结果的{unit}过少或分布不均，不足以下定论。"
  range: "召回率最终可能在 {low} 至 {high} 之间。"
  provisional_cohorts: "{count} 个分组的真实结果仍属暂定。"
  tuned: "阈值是在同一批数据上选定的（{rule}），会高估模型的表现。"
  weighted: 各项计数为抽样权重之和。
  notes: "运行记录中有 {count} 条关于输入的提示。"
  no_own_gates: 这些分组未设置验收标准。
  untested: "暂定：似乎只核查了被标记的{unit}，其余均被记为{negative}。若是如此，漏判将无从发现。"
  audit: 这是一次标记情况审计，不需要真实结果。
  noisy: 区间和判定已考虑噪声的影响。
  unadjusted: "这些比较未考虑 {strata}，而它可能正是差距的原因。模型团队有考虑了它的数字。"
  small: 最小的分组未予列出。
errors:
  matrix: 它哪里对，哪里错？
  matrix_help: 行是真实情况，列是模型的判断。
  worst_fn: 此处被标记是一种益处，因此漏判是最严重的错误。
  worst_fp: 此处被标记是一种负担，因此误报是最严重的错误。
  observed: "实为{kind}"
  flagged: 已标记
  cleared: 未标记
  tp: 找出
  fn: 漏判
  fp: 误报
  tn: 正确未标记
  reset: 回到现用阈值
  slider_help: 阈值越低，漏判越少，误报越多。
  roc: 每多找出一个，要付出多少误报？
  roc_help: ROC 曲线。越靠近左上角越好；对角线相当于随机猜测。
  pr: 标记有多大把握是对的？
  pr_help: 精确率-召回率曲线。虚线相当于随机标记。
  listed: 换一个阈值会怎样？
  listed_help: 请权衡每个阈值减少的漏判与增加的误报。
  calibration: 概率可信吗？
  calibration_help: 点落在对角线上，说明实际发生率与预测相符；在其上方，说明概率被低估。
  choose: 查看对象
  decided: "无：按模型的实际判定"
cohorts:
  level: 层级
  metric: 指标
  intervals_help: 标记是该分组的比率，横线是其 95% 区间，竖线是参照值。横线长只说明数据少，不说明结果好。
  funnel: 是否超出偶然？
  funnel_help: 小分组仅凭偶然就会大幅波动。比率与总体相同的分组，有 95% 和 99.8% 分别落在两对曲线之内。
  heat: 两个维度在哪里叠加出问题？
  heat_help: 颜色越深越差；指标无好坏之分时，越深越高。▼ 更差，▽ 待观察，▲ 更好，◆ 有差异，? 尚无定论，× 无法计算。
  table: 全部分组
  search: 搜索
  export: 下载 CSV
  more: 显示更多
  left_out: "为控制文件大小，{all} 个分组中有 {count} 个未列出：每个层级先略去没有发现且{unit}最少的分组。判定的计数包含它们，结果表中有全部分组。"
criteria:
  title: 差距有多大？
  help: 差距指最高分组与最低分组之差。分组较小时，仅凭偶然差距也会很大，请以判定为准。各分组的影响比见分组表格的“标记比例”。
  criterion: 准则
  gap: 差距（百分点）
  ratio: 最低 ÷ 最高
  worst: 最不利的分组
  verdicts: 判定
  below: "{count} 个分组低于五分之四"
compare:
  title: "{candidate} 比 {baseline} 更好吗？"
  help: "基于两个模型都打过分的{unit}。“新增”指只有 {candidate} 判对的，“失去”指只有 {baseline} 判对的；对标记比例而言，指只有该模型标记的。"
  difference: 差值（百分点）
  gained: 新增
  lost: 失去
  more: "结果表中还有 {count} 项差异，大多是以上各项的连带表现。"
change:
  undefined: "未作比较：{reason}。"
  title: 与上次相比有什么变化？
  help: "数量或{positive}占比变动，说明对象变了。两者稳定而得分变动，说明模型或测量方式变了；得分变动以此前的得分跨度为单位。"
  before: 之前
  now: 现在
  since: 对比日期
  volume: 数量
  prevalence: "{positive}占比变动（百分点）"
  scores: 得分变动
  threshold: "阈值由 {before} 变为 {now}。"
  trend: 走势如何？
  trend_help: 图中为总体及问题最严重的分组。
drift:
  title: 是否在漂移？
  since: 大约始于
  help: 把最近几次运行合起来，与更早的运行比较，可以看出相邻两次之间看不出的缓慢下滑。
run:
  gates: 验收标准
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
  history: "与自身历史相比不得为“{verdicts}”"
  demand: "{metric}（{level}）：{demands}"
  min: "不低于 {limit}"
  max: "不高于 {limit}"
  reference: "与参照相比不得为“{verdicts}”"
  baseline: "与基线模型相比不得为“{verdicts}”"
  previous: "与上次运行相比不得为“{verdicts}”"
  passed: 通过
  failed: 未通过
  not_evaluated: 无法评估
  failed_elsewhere: 其他分组未通过，此处没有问题
  failed_somewhere: 部分分组未通过，可能包括此处
  failing: "未通过的有：{names}。"
  unproven: "存疑，但未超出偶然：{names}。"
  lost: 有分组消失了，或其大部分得分缺失。
  unknown: 该数字无法计算、仍属暂定，或没有可比较的对象。
  fixed: 阈值本就是按这个数字选定的，因此这一结果不能说明问题。
methods:
  verdicts: 判定
  tests: 检验
  compared: "除非另行指定参照，每个分组都与其上级分组的其余部分比较。比率附 Wilson 95% 区间，差距用 Fisher 检验。所有检验一并校正：若一切正常，出现任何发现的概率不超过 {alpha}。"
  adjusted: "调整后的比较按该分组自身的 {strata} 构成对参照加权，未调整的比较列在旁边。"
  limits: 判定只描述这批数据，不解释差距的成因，任何判定都不代表模型可以接受。
  worse: 差距超出偶然，且大到值得关注。“更好”同理。
  differs: 同上，用于无好坏之分的比率。
  ok: 数据足以排除值得关注的劣势。
  inconclusive: 数据太少，无法判断，仍可能存在问题。
  undefined: 此处无法算出该比率。
  privacy: 隐私
  owner: "本文件只含总体和 {owner} 的数字。"
  spots: 薄弱点是能够解释多余错误的少数几个切片。模型之间用 McNemar 和 DeLong 配对检验。
  noisy: 所有数字都来自各分组加了噪声的四个计数，因此各部分之和不一定等于整体。
  watch: 该差距在本层级中很突出，但在整次运行中仍可能出于偶然。
  internal: 本页未作任何隐藏或模糊处理。若要给更多人看，请生成公开版。
  released: "每个计数都加入了标准差为 {sd} 的离散高斯噪声。对任何一个人的真实结果而言，这满足差分隐私，ε 为 {epsilon}，δ 为 {delta}，已计入这些日期的所有公开版。"
metric:
  recall: 召回率
  fnr: 漏判率
  fpr: 误报率
  specificity: 特异度
  precision: 精确率
  npv: 负类预测值
  accuracy: 准确率
  selection_rate: 标记比例
  selection_rate_scored: 标记比例
  auc: AUC
  prevalence: "{positive}占比"
  baseline_accuracy: 全部判为同一类的准确率
  balanced_accuracy: 平衡准确率
  f1: F1
  mcc: 马修斯相关系数
  auc_se: AUC 的标准误
  average_precision: 平均精确率
  brier: Brier 分数
  log_loss: 对数损失
  ece: 校准误差
  observed_over_expected: 实际 ÷ 预期
  demographic_parity: 人口均等
  equal_opportunity: 机会均等
  equalised_odds: 几率均等
  predictive_parity: 预测均等
  impact_ratio: 影响比
  tp: 找出
  fp: 误报
  fn: 漏判
  tn: 正确未标记
  n: 评估的行数
  n_scored: 已打分的行数
  n_excluded: 排除的行数
  n_positive: "实为{positive}"
  auc_error_bound: AUC 的误差上限
  average_precision_error_bound: 平均精确率的误差上限
  net_benefit: 净收益
  net_benefit_flag_all: 全部标记的净收益
  recall_min: 召回率下限
  recall_max: 召回率上限
  label_coverage: 已知真实结果的比例
  label_coverage_flagged: 已标记者中已知真实结果的比例
  label_coverage_unflagged: 未标记者中已知真实结果的比例
  threshold: 阈值
  score_shift: 得分变动
  prevalence_shift: "{positive}占比变动"
  volume_ratio: 数量之比
  kappa: "Kappa 系数"
  recall_macro: "平均召回率"
  precision_macro: "平均精确率"
  f1_macro: "平均 F1"
  auc_macro: "平均 AUC"
  recall_weighted: "加权召回率"
  precision_weighted: "加权精确率"
  f1_weighted: "加权 F1"
  auc_weighted: "加权 AUC"
meaning:
  recall: "的{positive}{unit}被找出"
  precision: 的标记是对的
  accuracy: 的判断是对的
  auc: 0.5 相当于随机猜测
  recall_macro: "各类别平均检出比例"
  f1_macro: "各类别同等计入"
question:
  recall: "{positive}{unit}中，它找出了多少？"
  fnr: "{positive}{unit}中，它漏判了多少？"
  fpr: "{negative}{unit}中，它误报了多少？"
  specificity: "{negative}{unit}中，有多少未被标记？"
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
  reference: 参照
  unjudged: 未比较
  watch: 待观察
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
  misses: 漏判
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
  rows: 抽样行数
  cause: "薄弱点：{cause}"
next:
  title: 下一步该做什么？
  outcomes: "补齐缺少的真实结果，尤其是未被标记的{unit}。在此之前，漏判会被少算。"
  misses: "对以下对象，不要把“未标记”当作定论，请再复核一次：{names}。"
  false_alarms: "对以下对象，请先核实标记再采取行动：{names}。"
  other: "请查明以下对象的差距是源于实际差异，还是源于模型：{names}。"
  cause: 请模型团队查找原因，先从这些地方的数据如何测量和记录查起。
  usual: "目前无需特别措施。模型仍会漏掉一些{positive}{unit}，请保持日常核查。"
  watch: 下次请再看一看待观察的分组。
  unsure: 尚无定论的分组数据太少，不要按其比率排名或下结论。
  and: "；"
  more: "{names}等"
  classes: "对以下群体，请复核模型的判定：{names}。"
value:
  missing: "（缺失）"
  under: "{high} 以下"
  between: "{low} 至不足 {high}"
  over: "{low} 及以上"
  and: " 且 "
  is_missing: " 缺失"
rule:
  recall: "使召回率达到 {target}"
  precision: "使精确率达到 {target}"
  fpr: "使误报率不超过 {target}"
  top: "标记得分最高的 {target}"
  f1: 使 F1 最高
  youden: 使召回率与误报率之差最大
  cost: 使代价最低
# The tables give reasons in English, which is what a reason that is not listed here stays in.
reason:
  the label's meaning has changed: 真实结果的定义变了
  the threshold has changed: 阈值变了
  the earlier run cannot have this metric: 上次运行无法计算该指标
  the cohort has no positives: 该分组没有正类
  the cohort has no negatives: 该分组没有负类
  the cohort lacks positives or negatives: 该分组缺少正类或负类
  the cohort has no evaluated rows: 该分组没有可评估的行
  the cohort has no scored rows: 该分组没有已打分的行
  no row was flagged: 没有任何行被标记
  every row was flagged: 所有行都被标记
  the reference cannot have this metric: 参照组无法计算该指标
  the reference has no rows: 参照组没有数据
  the reference shares no stratum with the cohort: 参照组与该分组没有共同的分层
  the cohort's parent has no rows with the reference value: 上级分组中没有参照值
  "provisional: too many labels are still missing": 暂定：缺少的真实结果过多
  fewer than 10 positives or negatives: 正类或负类少于 10 个
  too little data to tell: 数据太少
  "provisional: only flagged rows seem to have been tested": 暂定：似乎只核查了被标记的行
  "on watch: chance could give such a gap somewhere in the run": 在整次运行中，这样的差距仍可能出于偶然
  the gap is only to siblings that stand out themselves: 差距只是相对于本身异常的同级分组而言

classes:
  class: "类别"
  all: "全部类别"
  of: "{what}（{name}）"
  right: "在 {all} 个{unit}中，模型判对了 {right} 个。"
  hardest: "表现最差的类别是{positive}：{all} 个中检出 {found} 个。"
  unlabelled: "尚无已知结果，因此本页只说明模型给出了哪些类别，不涉及错误。"
  baseline: "一律判为最常见类别：{value}"
  no_better: "就准确率而言，它并不优于一律判为最常见类别。请逐个类别评判。"
  reversed: "模型在某个类别上明显差于随机猜测。继续阅读前，请核对各分数与类别的对应关系。"
  untested: "暂定：被判为常见类别的{unit}似乎未经核实就按该类别记录，这样漏检将无从显现。"
  matrix: "模型混淆了哪些类别？"
  corner: "实际 ↓ 判定 →"
  matrix_help: "行是实际类别，列是模型的判定。百分比按行计算，对角线为判对。"
  no_matrix: "为控制文件大小，该群体的矩阵仅保存在 cohort_confusion 表中。"
  each: "各类别表现如何？"
  each_help: "结论是与该群体的参照相比得出的。打开某个类别可查看其曲线和全部群体。"
  called: "判为该类别的比例"
  mostly: "多数被判为{other}"
