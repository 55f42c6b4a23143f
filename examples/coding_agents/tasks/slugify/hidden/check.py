from slugs import slugify

assert slugify("Hello World") == "hello-world"
assert slugify("  Hello,   World! ") == "hello-world"
assert slugify("10 things -- part 2") == "10-things-part-2"
assert slugify("?!") == ""
