# Prepare: the user's files become tables that all later steps share.
#
#   library    -> catalog of its structures -> cleaned spectra -> one index, one fold table
#   structures -> database, sorted by mass
#   queries    -> a query set

add_rules(stage="prepare")
