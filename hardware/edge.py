"""The search for the least memory that a run survives on."""

Edge = dict[str, int]
"""The lowest cap that the run `survived`, and the highest at which it `died`, once there is one."""

# The search ends when the two caps are this close.
TOLERANCE = 0.03


def is_found(edge: Edge) -> bool:
    return "died" in edge and edge["survived"] - edge["died"] <= TOLERANCE * edge["survived"]


def next_cap(edge: Edge) -> int:
    # A crowded run can survive on under half of what it reserves, so the search goes down until the run dies.
    lowest = edge.get("died", edge["survived"] // 4)
    return (lowest + edge["survived"]) // 2
