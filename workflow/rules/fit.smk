# Fit: all that is learned or tuned. A frozen `model` takes the place of this stage.
#
#   library -> a model for each trained kind of evidence
#   library -> panels -> [predict] -> ranker -> threshold, pool size and calibration -> frozen model

add_rules(stage="fit")
