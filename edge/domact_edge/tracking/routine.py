"""Says how much evidence a change of activity needs, from how long real days keep to each."""

import math

from domact_edge.core.activities import ABSENCE, TALKING, WATCHING_TV

# How long each activity lasted on average, over the first three days of the SINS data set.
MEAN_S = {
    ABSENCE: 3673,
    "cooking": 941,
    "dishwashing": 419,
    "eating": 456,
    "other": 46,
    TALKING: 651,
    "vacuum_cleaner": 276,
    WATCHING_TV: 6751,
    "working": 1430,
}
USUAL_S = 600  # also that of an activity that the table lacks

# In nepers. They were chosen on simulated days, for short delays at few false changes.
BASE, DURATION_WEIGHT = 5.1, 0.76
FROM_ABSENCE, TO_ABSENCE = -4.8, 0.5  # an empty room has a guard of its own, in `occupancy.py`
FURTHER = {
    (WATCHING_TV, TALKING): 2.2,  # the classifier can take one for the other for minutes on end
    (TALKING, WATCHING_TV): 2.2,
    ("vacuum_cleaner", "dishwashing"): 2.2,  # its hiss passes for a tap
    ("working", ABSENCE): 3.5,  # someone at a desk is often silent for a while
}
# The TV stays on behind housework, so its score says little against that. But a programme's own
# clinks and crunches pass for eating.
OVER_THE_TV = {"cooking": 2.8, "dishwashing": 2.8, "eating": 4.6, "vacuum_cleaner": 2.8}


def threshold(present: str, candidate: str) -> float:
    """Return the evidence that it takes to go from the present activity to the candidate."""
    if present == WATCHING_TV and candidate in OVER_THE_TV:
        return OVER_THE_TV[candidate]
    nepers = BASE + DURATION_WEIGHT * math.log(MEAN_S.get(present, USUAL_S) / USUAL_S)
    nepers += FROM_ABSENCE * (present == ABSENCE) + TO_ABSENCE * (candidate == ABSENCE)
    return nepers + FURTHER.get((present, candidate), 0)
