"""An unoptimised, literal implementation of the navigator's equations, which shares no code with the package."""

import heapq
import math
from itertools import pairwise

ORDERS = {"sequence1": 1, "sequence2": 2, "sequence3": 3, "full": 2}
NO_MEMORY = ("chance", "direction", "survey")


def compute_bearing(source_point, target_point):
    return math.atan2(target_point[0] - source_point[0], target_point[1] - source_point[1])


def get_bearing(city, a, b):
    return compute_bearing(city.points[a], city.points[b])


def list_neighbours(city, node):
    return [b for street in city.streets for a, b in (street, street[::-1]) if a == node]


def list_street_points(city, a, b):
    curve = city.curves[city.streets.index((min(a, b), max(a, b)))]
    return [city.points[a], *(curve if a < b else curve[::-1]), city.points[b]]


def compute_street_length(city, a, b):
    return sum(math.dist(*segment) for segment in pairwise(list_street_points(city, a, b)))


def compute_mean_street_length(city):
    return sum(compute_street_length(city, *street) for street in city.streets) / len(city.streets)


def get_action(trial, a, b):
    up = get_bearing(trial.city, *trial.route.path[:2]) if trial.route else 0
    return round((get_bearing(trial.city, a, b) - up) / (math.pi / 2)) % 4


def get_turn(city, previous_street, a, b):
    """Classify the turn into street ab. Without a previous node, `previous_street` is the street that is faced."""
    previous_node, faced_street = previous_street
    if previous_node is None:
        facing = compute_bearing(*list_street_points(city, *faced_street)[:2])
    else:
        facing = compute_bearing(*list_street_points(city, previous_node, a)[-2:])
    angle = math.degrees(math.remainder(compute_bearing(*list_street_points(city, a, b)[:2]) - facing, math.tau))
    return "straight" if abs(angle) <= 45 else "back" if abs(angle) > 180 - 1e-7 else "right" if angle > 0 else "left"


def compute_vote(city, move, node, neighbour):
    """Compute f_i(a) for the remembered `move` and the street from `node` to `neighbour`."""
    if node == move[0] and move[1] in list_neighbours(city, node):
        return float(neighbour == move[1])
    cosines = {b: math.cos(get_bearing(city, node, b) - get_bearing(city, *move)) for b in list_neighbours(city, node)}
    nearest = [b for b, cosine in cosines.items() if cosine >= max(max(cosines.values()) - 1e-9, 1e-9)]
    return cosines[neighbour] ** 2 / len(nearest) if neighbour in nearest else 0.0


def compute_goal_cosine(trial, node, neighbour):
    point, goal = trial.city.points[node], trial.goal_point or trial.city.points[trial.goal]
    return 0 if point == goal else math.cos(compute_bearing(point, goal) - get_bearing(trial.city, node, neighbour))


def compute_distances(city, goal):
    distances_by_node, queue = {}, [(0.0, goal)]
    while queue:
        distance, node = heapq.heappop(queue)
        if node not in distances_by_node:
            distances_by_node[node] = distance
            for neighbour in list_neighbours(city, node):
                heapq.heappush(queue, (distance + compute_street_length(city, node, neighbour), neighbour))
    return distances_by_node


def compute_turn_term(trial, viewings, w, run, step, neighbour):
    city, path, node = trial.city, trial.route.path, run[-1]
    if step >= len(path) - 1 or (step and len(run) == 1):
        return 0.25
    learned_turn = get_turn(city, (path[step - 1] if step else None, path[:2]), *path[step : step + 2])
    previous_street = (run[-2] if len(run) > 1 else None, path[:2])
    matches = [b for b in list_neighbours(city, node) if get_turn(city, previous_street, node, b) == learned_turn]
    return (viewings * (neighbour in matches) / max(len(matches), 1) + w) / (viewings + 4 * w)


def compute_memory_term(model, parameters, trial, viewings, run, step, neighbour):
    """Compute R(a) for the street to `neighbour`. `run` holds the nodes since the start or the last gap."""
    city, w, node, departures = trial.city, parameters["w"], run[-1], list(pairwise(trial.route.path))

    def apply_laplace_law(route_node):
        votes = [compute_vote(city, move, node, neighbour) for move in departures if move[0] == route_node]
        return (viewings * sum(votes) + w) / (viewings * len(votes) + 4 * w)

    def get_shape(a):
        return {get_action(trial, a, b) for b in list_neighbours(city, a)}

    if model == "turns":
        route_term = compute_turn_term(trial, viewings, w, run, step, neighbour)
    else:
        m, beliefs = ORDERS.get(model, 0), []
        for i, (route_node, _) in enumerate(departures):
            recent, route_history = (
                ([None] * m + [get_action(trial, *move) for move in moves])[len(moves) :]
                for moves in (list(pairwise(run)), departures[:i])
            )
            mismatches = sum(a != b for a, b in zip(recent, route_history, strict=True))
            differs = parameters["g"] and get_shape(route_node) != get_shape(node)
            beliefs.append(math.exp(-parameters["g"] * differs - parameters["s"] * mismatches))
        route_term = sum(b * apply_laplace_law(a) for b, (a, _) in zip(beliefs, departures, strict=True)) / sum(beliefs)
    landmark = trial.reproduction[node]
    if landmark is None or not any(trial.memorization):
        return route_term
    return parameters["r"] * apply_laplace_law(trial.memorization.index(landmark)) + (1 - parameters["r"]) * route_term


def compute_probabilities(model, values, trial, viewings, run, step):
    """Compute P(a) by neighbour, at the last node of `run`."""
    parameters, city, node = {"r": 1, "u": 1, "g": 0, "s": 0, "k": 0, "d": 0} | values, trial.city, run[-1]
    weights = {}
    for b in list_neighbours(city, node):
        weight = 1 if model in NO_MEMORY else compute_memory_term(model, parameters, trial, viewings, run, step, b)
        if parameters["d"]:
            distances = compute_distances(city, trial.goal)
            detour = compute_street_length(city, node, b) + distances[b] - distances[node]
            weight *= math.exp(-parameters["d"] * detour / compute_mean_street_length(city))
        weight *= math.exp(parameters["k"] * compute_goal_cosine(trial, node, b))
        weights[b] = weight * (parameters["u"] if run[-2:-1] == (b,) else 1)
    return {b: weight / sum(weights.values()) for b, weight in weights.items()}


def compute_walk_probabilities(model, values, walk):
    """Return, for each move of `walk`, P(up, right, down, left) and the probability of the chosen street."""
    rows = []
    for run in walk.runs:
        for index, (node, neighbour) in enumerate(pairwise(run), 1):
            probabilities = compute_probabilities(model, values, walk.trial, walk.viewings, run[:index], len(rows))
            by_action = [0.0] * 4
            for b, probability in probabilities.items():
                by_action[get_action(walk.trial, node, b)] += probability
            rows.append([*by_action, probabilities[neighbour]])
    return rows


def compute_log_likelihood(model, values, walks):
    return sum(math.log(row[-1]) for walk in walks for row in compute_walk_probabilities(model, values, walk))
