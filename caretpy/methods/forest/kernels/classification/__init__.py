"""Classification trees, split by Gini impurity."""
