def first(fitness, count, rng):
    return list(range(count))
