"""How the text formats that share a suffix begin, as regular expressions."""

PLOTJUGGLER = r"(?mi)^(?=.*\b__time\b).*/position(?![/\w])"
ROS1_CSV = r"(?mi)^\W*%time\W+field\.header\.seq\W.*field\.name0"
# What ROS or a spreadsheet may print above the first message.
_NOTICES = r"\A\s*((WARNING|\[|sep=|A message was lost|total count|---).*\n\s*)*"
# Seconds, nanoseconds, and a frame's name or none.
ROS2_CSV = _NOTICES + r"""("?\d+"? *[,;\t] *){2}"?([A-Za-z/][\w/]*)?"? *[,;\t]"""
ROS_YAML = _NOTICES + r"header: *\n"
