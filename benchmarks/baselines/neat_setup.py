"""The neat-python configuration that both of its baselines use."""

import tempfile

import neat

POP = 100


def make_config(n_in, n_out):
    genome = {
        "num_inputs": n_in,
        "num_outputs": n_out,
        "num_hidden": 10,
        "feed_forward": True,
        "initial_connection": "full_nodirect",
        "conn_add_prob": 0.2,
        "conn_delete_prob": 0.05,
        "node_add_prob": 0.02,
        "node_delete_prob": 0.02,
        "activation_default": "sigmoid",
        "activation_options": "sigmoid",
        "activation_mutate_rate": 0,
        "aggregation_default": "sum",
        "aggregation_options": "sum",
        "aggregation_mutate_rate": 0,
        "enabled_default": True,
        "enabled_mutate_rate": 0.001,
        "compatibility_disjoint_coefficient": 1.0,
        "compatibility_weight_coefficient": 0.5,
    }
    for name, mean, sd, rate in (("weight", 0, 1, 0.2), ("bias", 0, 1, 0.2), ("response", 1, 0, 0)):
        values = {
            "init_mean": mean,
            "init_stdev": sd,
            "max_value": 30,
            "min_value": -30,
            "mutate_power": 0.5 * sd,
            "mutate_rate": rate,
            "replace_rate": rate / 20,
        }
        genome.update({f"{name}_{k}": v for k, v in values.items()})
    sections = {
        "NEAT": {
            "fitness_criterion": "max",
            "fitness_threshold": 1e9,
            "no_fitness_termination": True,
            "pop_size": POP,
            "reset_on_extinction": True,
            "seed": 1,
        },
        "DefaultGenome": genome,
        "DefaultSpeciesSet": {"compatibility_threshold": 4.0},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 20,
            "species_elitism": 2,
        },
        "DefaultReproduction": {"elitism": 1, "survival_threshold": 0.2},
    }
    with tempfile.NamedTemporaryFile("w") as f:
        for name, items in sections.items():
            f.write(f"[{name}]\n" + "".join(f"{k} = {v}\n" for k, v in items.items()))
        f.flush()
        return neat.Config(
            neat.DefaultGenome,
            neat.DefaultReproduction,
            neat.DefaultSpeciesSet,
            neat.DefaultStagnation,
            f.name,
        )
