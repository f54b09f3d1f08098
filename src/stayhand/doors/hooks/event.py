from stayhand.hosts.event import Event as Event
