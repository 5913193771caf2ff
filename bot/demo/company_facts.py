"""The names and wares of the sample company, an invented seller of outdoor gear."""

# Name, city, manager, the manager's title, and the team as (job title, people, typical salary).
DEPARTMENTS = (
    ("Executive", "Seattle", "Margaret Okafor", "Chief Executive Officer", (("Executive Assistant", 1, 68_000),)),
    (
        "Finance",
        "Seattle",
        "Nancy Gruenberg",
        "Finance Director",
        (("Accountant", 4, 78_000), ("Financial Analyst", 2, 88_000)),
    ),
    (
        "Sales",
        "Chicago",
        "Rafael Dominguez",
        "Sales Director",
        (("Account Manager", 5, 84_000), ("Sales Representative", 7, 61_000)),
    ),
    (
        "Marketing",
        "Chicago",
        "Priya Raghavan",
        "Marketing Director",
        (("Marketing Specialist", 4, 69_000), ("Designer", 2, 76_000)),
    ),
    (
        "Engineering",
        "Seattle",
        "Henrik Lindqvist",
        "Engineering Director",
        (("Software Engineer", 8, 128_000), ("Data Analyst", 2, 94_000)),
    ),
    (
        "Shipping",
        "Denver",
        "Dolores Whitaker",
        "Warehouse Manager",
        (("Shipping Clerk", 10, 44_000), ("Driver", 4, 51_000)),
    ),
    ("Support", "Toronto", "Kwame Boateng", "Support Manager", (("Support Agent", 8, 49_000),)),
    ("Human Resources", "Seattle", "Yuki Tanabe", "People Director", (("Recruiter", 2, 71_000),)),
)

FIRST_NAMES = """
Aaron Adriana Aisha Alice Amara Andre Anika Beatriz Benjamin Bianca Caleb Camille Carlos Chloe Daniel Darius Deepak
Elena Elias Emily Esther Farah Felix Fiona Gabriel Hannah Hassan Helen Hugo Ingrid Isaac Jasmine Javier Joanna Jonas
José Julia Katherine Kenji Laura Leila Liam Lucia Malik Maria Mateo Michael Mira Nadia Naomi Nikolai Noah Olivia Omar
Oscar Patrick Rachel Robert Samuel Sofia Stefan Tessa Thomas Valerie Victor Wei William Ximena Yusuf Zoë
""".split()  # noqa: SIM905

LAST_NAMES = """
Abbott Acheampong Adeyemi Alvarez Andersen Aziz Bakker Banerjee Barros Beaumont Bergmann Bianchi Blackwood Brennan
Calloway Cardoso Castellano Chandra Chowdhury Costa Dalton Delgado Demir Donnelly Dubois Eastman Eriksen Espinoza
Fairbanks Ferreira Fitzgerald Fontaine Fujimoto Gallagher Garcia Goldstein Haddad Halvorsen Hartley Hoffmann Huang
Ibrahim Ivanova Iyer Jablonski Jansen Johnson Kapoor Kaufman Kowalski Kuznetsov Lachance Larsen Lombardi MacLeod
Marchetti Mbeki Mendoza Moreau Müller Nakamura Navarro Nguyen Novak O'Brien Olsen Ortega Papadakis Patel Pellegrini
Petrov Quinlan Ramirez Reinhardt Rosenthal Rossi Salazar Santos Schneider Shapiro Silva Sokolov Sullivan Suzuki
Thompson Thornton Torres Underwood Valdez Vasquez Vogel Wagner Walsh Watanabe Whitfield Yamamoto Yilmaz Zhang Zielinski
""".split()  # noqa: SIM905

# City, country, and its share of the customers.
CITIES = (
    ("Seattle", "United States", 9),
    ("Portland", "United States", 7),
    ("Denver", "United States", 8),
    ("Chicago", "United States", 5),
    ("Boston", "United States", 5),
    ("Austin", "United States", 4),
    ("Vancouver", "Canada", 7),
    ("Toronto", "Canada", 6),
    ("Montréal", "Canada", 3),
    ("London", "United Kingdom", 6),
    ("Edinburgh", "United Kingdom", 4),
    ("Munich", "Germany", 5),
    ("Berlin", "Germany", 3),
    ("Lyon", "France", 4),
    ("Zürich", "Switzerland", 3),
    ("Melbourne", "Australia", 4),
)

# Name, category, price, description.
PRODUCTS = (
    ("Ridgeline Tent", "Camping", 329.00, "Freestanding two-person tent that stays dry and steady in high wind."),
    ("Homestead Family Tent", "Camping", 479.00, "Sleeps six in two rooms, and is tall enough to stand up in."),
    ("Ember Sleeping Bag", "Camping", 249.00, "Down mummy bag for freezing nights. Packs to the size of a loaf."),
    ("Cloudbed Sleeping Pad", "Camping", 119.00, "Insulated air mattress that inflates in a minute and is quiet."),
    ("Driftwood Hammock", "Camping", 69.00, "Nylon hammock with tree straps and a mosquito net."),
    ("Fireside Folding Chair", "Camping", 54.50, "Low aluminium seat with a cup holder. Folds into a shoulder bag."),
    ("Cloudburst Rain Jacket", "Clothing", 159.00, "Waterproof, breathable shell with taped seams and a hood."),
    ("Glacier Down Parka", "Clothing", 289.00, "Long, very warm winter coat with fleece-lined pockets."),
    ("Merino Base Layer", "Clothing", 74.00, "Soft wool top that keeps you warm when damp and resists odour."),
    ("Switchback Trousers", "Clothing", 89.00, "Quick-drying stretch trousers whose legs zip off into shorts."),
    ("Mesa Sun Hat", "Clothing", 32.00, "Wide brim and neck flap for long days with no shade."),
    ("Frostline Gloves", "Clothing", 44.00, "Windproof, insulated gloves that work with a touchscreen."),
    ("Granite Hiking Boots", "Footwear", 189.00, "Waterproof leather boots with ankle support for rough ground."),
    ("Swift Trail Runners", "Footwear", 134.00, "Light, cushioned running shoes that grip on mud and wet rock."),
    ("Riverbed Sandals", "Footwear", 64.00, "Closed-toe sandals for wading, rafting and hot weather."),
    ("Alpine Wool Socks", "Footwear", 19.50, "Thick, seamless socks that prevent blisters."),
    ("Traverse Backpack", "Bags", 219.00, "65-litre pack with a padded hip belt, for a week on the trail."),
    ("Sparrow Daypack", "Bags", 79.00, "20-litre pack with a laptop sleeve, for short hikes and commuting."),
    ("Otter Dry Bag", "Bags", 27.00, "Roll-top sack that floats and keeps a phone and clothes dry."),
    ("Expedition Duffel", "Bags", 139.00, "Tough 90-litre travel bag with wheels and shoulder straps."),
    ("Spark Pocket Stove", "Cooking", 59.00, "Tiny gas burner that boils a litre of water in three minutes."),
    ("Titanium Cook Set", "Cooking", 84.00, "Nesting pot, pan and two mugs, for those who count every gram."),
    ("Clearspring Water Filter", "Cooking", 42.00, "Makes stream and lake water safe to drink, with no chemicals."),
    ("Daybreak Flask", "Cooking", 34.00, "Steel vacuum bottle that keeps coffee hot for twelve hours."),
    ("Firefly Headlamp", "Electronics", 39.00, "Rechargeable head torch with a red mode for reading at night."),
    ("Sunbeam Solar Charger", "Electronics", 99.00, "Folding panel that charges two phones far from any socket."),
    ("Waypoint GPS Watch", "Electronics", 349.00, "Offline maps, altimeter and heart rate, with a two-week battery."),
    ("Beacon Satellite Messenger", "Electronics", 299.00, "Sends texts and an SOS where there is no phone signal."),
)

# How busy each month is, January first: a summer season, then gifts.
SEASON = (0.7, 0.65, 0.85, 1.0, 1.25, 1.4, 1.35, 1.15, 0.95, 0.85, 1.2, 1.45)
