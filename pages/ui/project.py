"""Whole projects: list them, leave one, delete one."""

import streamlit as st

from forecause_core.storage import projects
from pages.ui import browser_list, clock, state, text, visitor


def name(project: projects.Project) -> str:
    if project.files:
        return project.files[-1].details["name"]
    if project.fits:
        origin = project.fits[-1].details.get("origin") or {}
        return origin.get("name", "An analysis")
    return "Links to an upload that has expired"


def contents(project: projects.Project) -> str:
    counts = {"file": project.files, "fit": project.fits, "link": project.links}
    parts = [f"{len(own)} {noun}{'s' * (len(own) > 1)}" for noun, own in counts.items() if own]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def listing() -> None:
    """This browser's projects, other than the one that is open."""
    tokens = browser_list.tokens()
    found = projects.find_all(tokens) if tokens else {}
    current = visitor.owner_token()
    listed = {token: one for token, one in found.items() if one.entries and token != current}
    if not listed:
        return
    st.header("Your other projects" if visitor.project() else "Your projects", anchor=False)
    with st.container(key="projects"):
        for token, project in reversed(listed.items()):
            _listed(token, project)
    st.caption("This browser keeps the list. Forgetting a project does not delete it.")


def _listed(token: str, project: projects.Project) -> None:
    key = project.entries[0].owner
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        made = clock.moment(min(entry.made for entry in project.entries))
        text.say(f"{name(project)}\n{contents(project)}. Started {made}.")
        if st.button("Open", key=f"open:{key}"):
            state.open_project(token, fit=project.fits[-1] if project.fits else None)
            st.rerun()
        with st.popover("Forget"):
            text.say(
                "It stays on the server and its links keep working. Without its address, no one "
                "can revoke or delete them."
            )
            if st.button("Forget this project", key=f"forget:{key}"):
                browser_list.forget(token)
                st.rerun()


def deletion(project: projects.Project) -> None:
    with st.popover("Delete this project", icon=":material/delete:"):
        text.say(f"This removes its {contents(project)} from the server. It cannot be undone.")
        if st.button("Delete for good", type="primary"):
            from pages.ui.sections import lab_data

            state.delete()
            lab_data.forget()
            st.session_state.deleted = contents(project)
            st.rerun()


def say_if_deleted() -> bool:
    if deleted := st.session_state.get("deleted"):
        text.say(f"The project is deleted from this server, with its {deleted}.", "lead")
    return bool(deleted)


def lifetime(project: projects.Project) -> str:
    if uploads := [*project.files, *project.fits]:
        last = clock.day(max(entry.expires for entry in uploads))
        return f"This project's data stay on this server until {last}, and its links as they say."
    return "Only this project's links are left. Each holds its own copy of a fit."
