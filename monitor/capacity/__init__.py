"""`capacity@N`: a threshold that keeps re-setting itself, so that about N new cases open each day."""
