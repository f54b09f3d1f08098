"""A fork, whatever the other threads are doing."""

SOURCE = """
    import os, signal, threading, time, stayhand

    project = stayhand.Project()
    pay = project.tool(lambda n: "paid", name="pay")
    pay(0)

    def keep_on(action):
        while True:
            action()
            time.sleep(0.001)

    for action in (project.operations.list, project.operations.list, lambda: pay(0)):
        threading.Thread(target=keep_on, args=(action,), daemon=True).start()
    for n in range(1, 13):
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(pay(n) != "paid")
        print(os.waitpid(child, 0)[1], end="", flush=True)
    os._exit(0)
"""


def test_children_forked_beside_readers_and_a_writer_all_work(project, pay, spawn):
    assert spawn(SOURCE).stdout.read() == "0" * 12
    assert project.record.verify()["ok"]
