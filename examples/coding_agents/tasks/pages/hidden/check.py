from paging import page, page_count

assert [page_count(items, 2) for items in range(6)] == [0, 1, 1, 2, 2, 3]
assert [page(list("abcde"), number, 2) for number in (1, 3, 4)] == [["a", "b"], ["e"], []]
