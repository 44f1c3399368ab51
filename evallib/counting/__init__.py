"""From rows to sums per cohort.

A pass has three steps. Each task *splits* its rows into entries and shrinks those of large cohorts
to bins; one shuffle *exchanges* the entries so that a cohort's meet; each task then *finishes*
its cohorts, and sends the driver a few numbers for each.
"""
