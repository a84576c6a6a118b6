"""The one executor of work that makes calls in bulk. The files, in the order of a job's life:

What a kind of job says:  work
Starting and waiting:     start, follow
Keeping workers going:    worker, roster, durable
Doing it and ending it:   executor, ending
Reading:                  views
"""
