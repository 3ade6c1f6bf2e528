# Evaluate: only these rules read the solution.
#
#   pools + answers -> judgements, leak audit
#   ranking + judgements -> molecules -> report, diff

add_rules(stage="evaluate")
