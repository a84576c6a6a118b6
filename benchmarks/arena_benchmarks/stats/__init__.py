"""Pure statistics: intervals, paired tests and the logistic fit."""
