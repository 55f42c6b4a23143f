from report import summary

assert summary([3, 9, 1]) == "median 3, latest 1"
assert summary([4, 1, 3, 2]) == "median 2.5, latest 2"
