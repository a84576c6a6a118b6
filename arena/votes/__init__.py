"""The votes of people and of judges: storing, cleaning, files and leaderboards."""
