# Predict: the user's queries, panels and spectrum-blind controls all run through these rules.
#
#   query set -> analog hits, pool -> a table for each kind of evidence -> scores -> ranking and submission

add_rules(stage="predict")
