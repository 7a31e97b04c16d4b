"""Lists the activities that the starter models know: those of DCASE 2018 Task 5."""

ABSENCE, TALKING, WATCHING_TV = "absence", "social_activity", "watching_tv"
ACTIVITIES = (
    ABSENCE,
    "cooking",
    "dishwashing",
    "eating",
    "other",
    TALKING,
    "vacuum_cleaner",
    WATCHING_TV,
    "working",
)
VOICES = TALKING, WATCHING_TV
HANDS_ON = "cooking", "dishwashing", "eating"  # voices often go on behind these
