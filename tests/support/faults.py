"""Answers for the scripted server to give."""


def refusal(status, code, **more):
    return {"action": "status", "status": status, "code": code, **more}


def reply(match, body, when=""):
    return {"action": "status", "status": 200, "match": match, "body": body, "when": when}


def redirect(match, location, when="", **headers):
    return refusal(302, "", match=match, when=when, headers={"Location": location, **headers})
