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

TEST_ACCOUNTS = ("QA Checkout", "QA Warehouse", "Load Test")

# How busy a day of each month is, January first. The summer season is mild, so that it hides nothing that is planted.
SEASON = (0.97, 1.04, 0.96, 1.01, 1.0, 1.07, 1.06, 1.03, 1.04, 0.99, 1.01, 0.99)

# What customers write, by topic. `{product}` is the one that they ordered, and `{days}` a small number.
MESSAGES = {
    "delivery": (
        "My {product} has not moved on the tracking page for {days} days.",
        "The courier says that the parcel was delivered, but there is nothing at my door.",
        "The box was crushed when it came, and the {product} inside is scuffed.",
        "I leave on a trip in {days} days. Can the {product} be sent by express?",
        "I gave you my old address by mistake. Is it too late to change it?",
    ),
    "product": (
        "What is the best way to clean the {product}?",
        "The {product} broke after {days} outings. Is that under warranty?",
        "Do you sell spare parts for the {product}?",
        "The {product} is a lot darker than in your photos.",
    ),
    "payment": (
        "I was charged twice for the {product}.",
        "Could you send me an invoice in my company's name?",
        "My discount code was accepted, but I still paid the full price.",
    ),
    "returns": (
        "I sent the {product} back {days} days ago and have had no refund.",
        "The {product} was a gift, and they have one already. How do I return it?",
        "The return label for the {product} will not print.",
        "I ordered the {product} by mistake and would like to send it back.",
    ),
}
FAILED_CHECKOUT = (
    "The app says that my ZIP code is invalid when I try to pay. It is the one that I have always used.",
    "Since the app updated, checkout rejects my ZIP code. I tried {days} times and gave up.",
    "I cannot pay in the app: the billing address form will not take a five-digit postal code.",
    "My card works everywhere else, but your app stops at the billing address with an error.",
)
TOO_SMALL = (
    "The {product} run at least a size small. My toes hit the front.",
    "I ordered my usual size and can hardly get the {product} on.",
    "These are far tighter than your size chart says. I need to swap them for a bigger pair.",
    "Blisters after {days} miles, because the {product} are too narrow.",
)
OPENINGS = ("", "", "Hello. ", "Hi there. ", "Good morning. ")
CLOSINGS = ("", "", " Thanks.", " Please help.", " Can you look into it?")
