"""Client for matlunchd, a daemon for online learning with matrices.

    import matlunch

    with matlunch.Client(port=7070) as client:
        session = client.open("pump", learner="pca", n=8, k=2)
        for reply in session.stream(rows):      # any iterable of vectors
            print(reply.t, reply.regret)
        session.predict().components            # a 2 x 8 NumPy array

matlunch.local() gives a Client of a private daemon, with no server to start.
Start with help(Client.open) and help(Session). Every failure is an Error with a `code`.
"""
from .client import Client
from .private import local
from .session import Session
from .trials import Trial
from .wire import Error, Reply

__all__ = ["Client", "Error", "Reply", "Session", "Trial", "local"]
__version__ = "0.2.0"
