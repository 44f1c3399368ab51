"""From scored rows to sums per cohort.

Each pass over the input is a MapReduce. A map task turns its rows into records and combines those
of large cohorts into score bins; one shuffle brings each cohort's records together; and a reduce
task sends the driver a few sums for each cohort.
"""
