"""The service, on asyncio.

scheduler   what an application calls: starting, stopping, run now, cancel
engine      applies decisions, commits their writes in groups, and only then lets calls go
batch       the writes of one transaction
lines       makes the calls to runtimes, and turns their answers into events
post        keeps a courier for each notice channel, and saves their progress
courier     delivers notices to one channel
"""
