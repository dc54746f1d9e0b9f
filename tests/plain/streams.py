"""Random streams in Python's own integers."""


def splitmix(word):
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def fork(key, n):
    return splitmix((splitmix(key) + (n + 1) * 0x9E3779B97F4A7C15) % 2**64) >> 1


def uniform(key, n):
    return (fork(key, n) >> 10) / 2**53


def shuffled(key, count):
    order = []
    for item in range(count):
        order.append(item)
        place = int(uniform(key, item) * (item + 1))
        order[item], order[place] = order[place], order[item]
    return order
