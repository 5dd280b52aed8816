"""Reading, training, replaying and comparing, for notebooks and for the commands alike."""
