"""Calls that go through a provider's batch API. The files, in the order of a call's life:

Whether it goes in one:       rounds
When the next one is full:    gathering
Sending, within the budget:   sending
Waiting, and storing replies: following
The tables:                   records
"""
