"""What `askrow doctor` says of a saved query's sentence."""

from agent.answers.references import lacks_a_column
from agent.answers.sentences import references_in
from agent.saved.templates import Template
from agent.text.lists import listed
from agent.text.words import words


def unfilled(template: Template) -> str:
    """Why no result can fill its `says`, and what could. Empty if one may."""
    says, blanks, columns = template.saved.says, template.saved.blanks, template.columns
    for blank in blanks:
        says = says.replace(f"{{{blank}}}", "")
    # Each engine has its own name for a call without AS, such as count, count(*) or count_star().
    calls = [words(each)[:1] for each in columns if "(" in each]
    unknown = [
        f"{{{reference}}}"
        for reference in dict.fromkeys(references_in(says))
        if columns and lacks_a_column(reference, columns) and words(reference)[:1] not in calls
    ]
    if not unknown:
        return ""
    known = [f"{{{each}}}" for each in dict.fromkeys((*columns, *blanks)) if "(" not in each]
    cure = f"Use {listed(known, 'or', limit=12)}, or name" if known else "Name"
    return f"Its `says` has {listed(unknown)}, which no column or plain blank fills. {cure} a column with AS."
